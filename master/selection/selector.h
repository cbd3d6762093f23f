#pragma once

#include "master/selection/selection_checkpoint.h"

namespace sigmaq {

// The loop of a selection: solve, perturb, grow. `whole` is the full-CI problem, and `checkpoint` may be
// null. A state without spaces begins anew.
Selection run_selection(const Problem& whole, const SelectionGoal& goal, const Workplace& workplace,
                        const SelectOptions& options, const SelectionCheckpoint* checkpoint,
                        SelectionState state);

SelectionStep::State row_of(const Solution::State& state, EnergyEstimate pt2, int label);

}  // namespace sigmaq
