#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "master/solver/ci_vectors.h"
#include "master/solver/logged_states.h"

namespace sigmaq {

struct SolveOptions {
  std::uint32_t most_iterations = 1000;  // in one sector
  // The solver lets go of it as soon as it can, and takes at most one state more than there are roots.
  std::shared_ptr<const WaveFunction> guess{};
  std::optional<StatesInParts> long_guess{};  // in its place, for a solve on slaves
  bool follows_guess = false;  // improves the guess's states, and does not search for lower ones
  std::optional<std::filesystem::path> checkpoint{};
  MemoryUse afterwards{};
  bool keeps_unconverged = false;  // the wave function, where one is kept at all
  bool keeps_index = false;        // of a list, for its density matrices, if there is room
  bool finds_occupations = false;
  Summation summation = Summation::kFastest;  // of the products of this process alone
};

// What one solve, or several, took.
struct SolveCosts {
  std::uint64_t iterations = 0;
  std::uint64_t products = 0;
  std::uint64_t resumed_iterations = 0;  // of those, how many a checkpoint held
  ProductStatistics statistics{};
  double search_seconds = 0;  // products included
  double analysis_seconds = 0;

  void add(const SolveCosts& later);
};

struct Solution {
  struct State {
    double energy;
    std::optional<double> spin_squared;  // unknown for unrestricted orbitals
    int irrep;
    double residual;
    WaveFunction leading;
    NaturalOccupations occupations{};  // if they were asked for
  };

  Notice why_not{};  // if it did not converge
  std::vector<State> states{};
  WaveFunction wave_function{};
  std::optional<LoggedStates> logged{};  // in its place, where that is allowed
  SolveCosts costs{};

  bool converged() const { return why_not.empty(); }
  std::vector<int> irreps() const;
};

// It makes do with the memory that is left, and throws OverBudget if it cannot. See require_fit.
Solution solve(const Problem& problem, const Workplace& workplace, SolveOptions options);

}  // namespace sigmaq
