#pragma once

#include "master/selection/selector.h"

namespace sigmaq {

// Lowers the mean energy of a trial's states by up to `steps` rotations of its orbitals, in its present
// determinants. The states are solved again after each, so the steps allow for their response. `task` is in
// the given orbitals, and `turned` is its problem in the trial's: before, and afterwards too. Throws Stopped.
void optimise_orbitals(const SelectionTask& task, Trial& trial, SelectionProblem& turned, int steps);

}  // namespace sigmaq
