#pragma once

#include <cstdint>
#include <functional>

#include "common/qmc/trial_function.h"

namespace sigmaq::qmc {

constexpr int kOptimisationSteps = 9;

// What VMC gave for the parameters that an iteration started from.
struct OptimisationStep {
  int iteration = 0;  // from 1
  int iterations = 0;
  double energy = 0;
  double error = 0;
  double variance = 0;
};

struct OptimisationOptions {
  std::uint64_t seed = 0;
  double effort = 1;                                     // scales the number of samples
  std::function<void(const OptimisationStep&)> monitor;  // called after each iteration
  // These two are called often and from any thread.
  std::function<void()> poll;            // it may throw to end the work
  std::function<bool()> is_out_of_time;  // then the iterations that are complete give the result
};

// Both give parameters for trial.jastrow.terms. They use OpenMP's threads, whose number changes nothing.

// The electron-electron cusp, and one-body terms that keep the orbitals' density. No energy enters.
Jastrow default_jastrow(const TrialFunction& trial, const OptimisationOptions& options = {});

// From the default, to the least VMC energy and variance.
Jastrow optimise_jastrow(const TrialFunction& trial, const OptimisationOptions& options = {});

}  // namespace sigmaq::qmc
