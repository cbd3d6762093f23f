#pragma once

#include <cstdint>
#include <functional>

#include "common/qmc/trial_function.h"

namespace sigmaq::qmc {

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
  std::function<void()> poll;  // called often and from any thread; it may throw to end the work
};

// The parameters of trial.jastrow.terms that lower the VMC energy and variance, starting from
// trial.jastrow. It uses OpenMP's threads, and the result does not depend on their number.
Jastrow optimise_jastrow(const TrialFunction& trial, const OptimisationOptions& options = {});

}  // namespace sigmaq::qmc
