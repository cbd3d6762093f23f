#pragma once

#include "master/selection/track.h"

namespace sigmaq {

// Marks the states whose estimate of the full-CI energy is lowest as wanted, and those that might yet be
// lower as contenders. Returns the mean of the lowest estimates, for the next step.
double judge_states(std::vector<Track>& tracks, std::size_t roots, std::optional<double> earlier_estimate);

// Stops following what is out of the contest, and sends further guards where it may reach higher. Returns
// whether any guard is left. Each spin from `lowest_multiplicity` up to that of a wanted state keeps a guard
// while its space is small.
bool follow_contenders(std::vector<Track>& tracks, std::size_t roots,
                       std::optional<int> lowest_multiplicity = {});

// Gives the contenders whose PT2 lags behind more say.
void balance(std::vector<Track>& tracks);

// Ends the contest.
void dismiss_guards(std::vector<Track>& tracks);

}  // namespace sigmaq
