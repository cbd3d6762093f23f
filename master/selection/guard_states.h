#pragma once

#include "master/selection/evidence.h"
#include "master/selection/irrep_space.h"

namespace sigmaq {

// From a state's energy to the estimate of full CI that states are ranked by.
double fall_of(const IrrepSpace::State& state);

// Marks the `roots` states of each group whose estimate is lowest as wanted, and those that might yet be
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

// Whether that holds for every needed state.
bool have_pt2_below(const std::vector<IrrepSpace>& irrep_spaces, double limit);

// In the order of wanted_states. `evidence` is by group, or empty.
std::vector<UpperBound> bounds_on_wanted_states(std::vector<IrrepSpace>& irrep_spaces,
                                                const std::vector<Evidence>& evidence);

// Follows only the wanted states from here on.
void dismiss_guards(std::vector<IrrepSpace>& irrep_spaces);

}  // namespace sigmaq
