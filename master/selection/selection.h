#pragma once

#include <cstdint>
#include <limits>

#include "master/density/natural_orbitals.h"
#include "master/solver/solver.h"

namespace sigmaq {

constexpr std::size_t kAnySize = std::numeric_limits<std::size_t>::max();

struct SelectionGoal {
  std::size_t most_determinants = kAnySize;
  std::optional<double> pt2_below{};  // stop once every state's |PT2| is
  // The standard error wanted of the last PT2; 0 is exact. By default it follows the size of the PT2.
  std::optional<double> pt2_error{};
  std::uint64_t seed = 1;
  bool uses_natural_orbitals = false;  // of a first, smaller selection
  bool needs_pt2 = true;  // without it, `steps` and `states` stay empty unless `pt2_below` is set
};

struct EnergyEstimate {
  double value = 0;
  double error = 0;  // one standard error
};

// The wanted states in one space, lowest first.
struct SelectionStep {
  struct State {
    double energy = 0;
    EnergyEstimate pt2;
    int label = 0;         // with the multiplicity, it tells the states apart from step to step
    int multiplicity = 0;  // 0 for unrestricted orbitals
  };

  std::uint64_t determinants = 0;
  std::vector<State> states;

  static auto fields(auto& m) { return std::tie(m.determinants, m.states); }
};

struct SelectOptions {
  std::uint32_t most_iterations = 1000;  // of one solve
  bool finds_occupations = false;
  bool keeps_index = false;  // see SolveOptions
  MemoryUse afterwards{};
  WaveFunction start{};  // determinants to begin with; coefficients are optional
  // As a list is solved as given, `start` decides M_s, and the irreps unless those are asked for.
  bool start_chooses_states = false;
  // Follow the lowest states in `start` rather than search all symmetries first. With a start that fills
  // `most_determinants`, this solves in a fixed space.
  bool follows_start = false;
  std::optional<std::filesystem::path> checkpoint{};
  std::function<void(const SelectionStep&)> show_step = [](const SelectionStep&) {};
};

// What a selection knows beyond its last solution.
struct SelectionHistory {
  struct State {
    EnergyEstimate pt2;
    std::optional<EnergyEstimate> full_ci;  // extrapolated, where there are steps enough
  };

  std::size_t determinants = 0;
  std::vector<State> states{};  // as in the solution; none if a stop came before their PT2
  std::vector<SelectionStep> steps{};
  std::size_t resumed_steps = 0;
  double perturbation_seconds = 0;
  // The memory ended before the goal was reached. That is no convergence, but the last space is solved in
  // full.
  bool is_cut_short = false;
  std::optional<NaturalOrbitals> natural_orbitals{};  // where the determinants are over those
};

struct Selection {
  Solution solution;  // in the last space that was finished. Its costs cover all steps
  SelectionHistory history{};
};

// Grows a space by CIPSI for the lowest states of the whole space. Throws InputError. A stop gives a solution
// that has not converged.
Selection select(const System& system, const StateChoice& states, const SelectionGoal& goal,
                 const Workplace& workplace, SelectOptions options);

}  // namespace sigmaq
