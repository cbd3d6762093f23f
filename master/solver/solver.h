#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "common/chemistry/wave_function.h"
#include "common/jobs/executor.h"
#include "master/density/natural_orbitals.h"
#include "master/solver/memory_plan.h"
#include "master/solver/problem.h"
#include "master/solver/sector_operator.h"

namespace sigmaq {

struct SolveProgress {
  std::uint64_t iterations;
  double energy;    // of the lowest root
  double residual;  // the largest of the roots'
};

std::string describe(const SolveProgress& progress);

struct SolveOptions {
  Resources resources;
  MemoryPlan memory;
  std::uint32_t most_iterations = 1000;  // in one sector
  bool is_distributed = false;           // products are then checked
  bool keeps_wave_function = false;
  WaveFunction guess;
  std::optional<std::filesystem::path> checkpoint;
  ScratchFolder scratch;
  std::function<void(const SolveProgress&)> show_progress = [](const SolveProgress&) {};
  std::function<void(std::string_view)> show_note = [](std::string_view) {};
  std::function<bool()> stop_requested = [] { return false; };
  bool keeps_unconverged = false;  // the wave function, where one is kept at all
  bool finds_occupations = false;
  bool follows_guess = false;  // improves the guess's states, and does not search for lower ones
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

  bool converged = false;
  std::string why_not;  // if it did not converge
  std::vector<State> states;
  WaveFunction wave_function;
  std::uint64_t iterations = 0;
  std::uint64_t products = 0;
  std::uint64_t resumed_iterations = 0;  // of those, how many a checkpoint held
  std::vector<ProductTimes> product_times{kWidestBlock};
  double search_seconds = 0;  // products included
  double analysis_seconds = 0;

  std::vector<int> irreps() const;
  double sigma_seconds() const;
};

Solution solve(const Problem& problem, Executor& executor, SolveOptions options);

}  // namespace sigmaq
