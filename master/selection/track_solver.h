#pragma once

#include "master/selection/selection_checkpoint.h"

namespace sigmaq {

// Solves the spaces of a selection, and keeps count of what that costs.
class TrackSolver {
 public:
  struct Settings {
    double tolerance;
    bool is_last;
    bool is_contested;
  };

  // `whole` is the full-CI problem. `checkpoint` may be null.
  TrackSolver(const Problem& whole, Executor& executor, const SelectOptions& options,
              const SelectionCheckpoint* checkpoint);

  // Replaces the track's wave function and states. Returns why it did not converge, or nothing.
  std::string solve(Track& track, const Settings& settings,
                    const std::function<void(const SolveProgress&)>& show_progress);

  // Only the counts and times are set.
  const Solution& totals() const { return totals_; }

 private:
  void count(const Solution& solution);

  const Problem& whole_;
  Executor& executor_;
  const SelectOptions& options_;
  const SelectionCheckpoint* checkpoint_;
  Solution totals_;
};

// Empty if a selected space of that size fits the memory.
std::string why_too_large(const Problem& whole, std::size_t determinants, const SelectOptions& options);

// Solves with the resources and callbacks of a selection. Throws InputError if the problem does not fit.
Solution solve_for_selection(const Problem& problem, Executor& executor, const SelectOptions& options,
                             SolveOptions particulars);

}  // namespace sigmaq
