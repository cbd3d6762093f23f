#pragma once

#include "master/selection/irrep_space.h"

namespace sigmaq {

// Marks the states whose estimate of the full-CI energy is lowest as wanted, and those that might yet be
// lower as needed. Returns the mean of the lowest estimates, for the next step.
double judge_states(std::vector<IrrepSpace>& irrep_spaces, std::size_t roots,
                    std::optional<double> earlier_estimate);

// Stops following the states that are not needed, and adds guards where higher states may matter. Returns
// whether any guard is left. Each spin from `lowest_multiplicity` up to that of a wanted state keeps a guard
// while its space is small.
bool follow_needed_states(std::vector<IrrepSpace>& irrep_spaces, std::size_t roots,
                          std::optional<int> lowest_multiplicity = {});

// Gives the needed states whose PT2 lags behind more say.
void balance(std::vector<IrrepSpace>& irrep_spaces);

// Follows only the wanted states from here on.
void dismiss_guards(std::vector<IrrepSpace>& irrep_spaces);

}  // namespace sigmaq
