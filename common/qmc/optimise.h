#pragma once

#include "common/qmc/trial_function.h"
#include "common/support/monitor.h"

// Both give parameters for trial.jastrow.terms. They use OpenMP's threads, whose number changes nothing, and
// a LoopCheck can end them.
namespace sigmaq::qmc {

// The electron-electron cusp, and one-body terms that keep the orbitals' density. No energy enters.
Jastrow default_jastrow(const TrialFunction& trial);

constexpr int kOptimisationSteps = 9;

struct OptimisedJastrow {
  Jastrow jastrow;
  int steps = 0;  // that were completed in the time
};

// From the default, to the least VMC energy and variance. The default is completed even if that takes longer.
OptimisedJastrow optimise_jastrow(const TrialFunction& trial, double seconds, const Monitor& monitor);

}  // namespace sigmaq::qmc
