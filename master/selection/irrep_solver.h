#pragma once

#include "master/selection/selection_checkpoint.h"

namespace sigmaq {

// Solves the spaces of a selection, and keeps count of what that costs.
class IrrepSolver {
 public:
  struct Settings {
    double tolerance = 0;
    bool searches = false;  // for states below those that are followed
    bool is_last = false;
  };

  // `checkpoint` may be null.
  IrrepSolver(const SelectionProblem& problem, const Workplace& workplace, const SelectOptions& options,
              const SelectionCheckpoint* checkpoint);

  // Replaces the space's wave function and states, unless it throws. Returns why it did not converge, or
  // nothing.
  Notice solve(IrrepSpace& irrep_space, const Settings& settings,
               const std::function<void(double, std::string_view)>& progress);

  SolveCosts& costs() { return costs_; }

 private:
  const SelectionProblem& problem_;
  const Workplace& workplace_;
  const SelectOptions& options_;
  const SelectionCheckpoint* checkpoint_;
  SolveCosts costs_;
};

// Empty if a selected space of that size fits the memory, when one of `present` determinants has grown into
// it.
Notice why_too_large(const SelectionProblem& problem, std::size_t determinants, std::size_t present,
                     const Workplace& workplace, const SelectOptions& options);

}  // namespace sigmaq
