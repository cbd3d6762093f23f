#pragma once

#include "master/selection/selection_checkpoint.h"

// The loop of a selection in fixed orbitals: solve, perturb, grow.
namespace sigmaq {

struct SelectionTask {
  const SelectionProblem& problem;
  const SelectionGoal& goal;
  const Workplace& workplace;
  const SelectOptions& options;
  SelectionCheckpoint* checkpoint = nullptr;
};

// The first spaces are those of a start that is to be followed, or else seeds. `starts` are further seeds.
Growth begin_growth(const SelectionTask& task, const std::vector<StartingConfigurations>& starts);

// Goes on from `state.growth`. Returns nothing, and leaves a state to go on from, if the spaces pass
// `pause_at` determinants first.
std::optional<Selection> run_selection(const SelectionTask& task, SelectionState& state,
                                       std::size_t pause_at = kAnySize);

// Returns the spaces at the goal, roughly solved and with their screened sums. Throws Stopped.
std::vector<IrrepSpace> run_trial(const SelectionTask& task, Growth growth);

}  // namespace sigmaq
