#pragma once

#include "master/selection/track.h"

namespace sigmaq {

// Marks the states whose estimate of the full-CI energy is lowest as wanted, and those that might yet be
// lower as contenders.
void judge_states(std::vector<Track>& tracks, std::size_t roots);

// Stops following what is out of the contest, sends further guards where it may reach higher, and gives the
// states that lag behind more say. Returns whether any guard is left.
bool follow_contenders(std::vector<Track>& tracks, std::size_t roots);

void dismiss_guards(std::vector<Track>& tracks);

}  // namespace sigmaq
