#pragma once

#include <cstdint>
#include <limits>

#include "master/solver/solver.h"

namespace sigmaq {

constexpr std::size_t kAnySize = std::numeric_limits<std::size_t>::max();

enum class OrbitalChoice : std::uint8_t { kAutomatic, kKeep, kNatural, kOptimise };

struct SelectionGoal {
  std::size_t most_determinants = kAnySize;
  std::optional<double> pt2_below{};  // stop once every state's |PT2| is
  // The standard error wanted of the last PT2; 0 is exact. By default it follows the size of the PT2.
  std::optional<double> pt2_error{};
  std::uint64_t seed = 1;
  OrbitalChoice orbitals = OrbitalChoice::kAutomatic;
  bool needs_pt2 = true;  // without it, `steps` and `states` stay empty unless `pt2_below` is set
  // In place of one irrep or one multiplicity. Each combination gets all the roots that are asked for.
  std::vector<int> irreps{};
  std::vector<int> multiplicities{};

  std::size_t combinations() const {
    return std::max<std::size_t>(1, irreps.size()) * std::max<std::size_t>(1, multiplicities.size());
  }
};

struct EnergyEstimate {
  double value = 0;
  double error = 0;  // one standard error
};

// The wanted states in one space, lowest first.
struct SelectionStep {
  struct State {
    double energy = 0;
    EnergyEstimate pt2{};
    int label = 0;         // with the multiplicity, it tells the states apart from step to step
    int multiplicity = 0;  // 0 for unrestricted orbitals
    double gap = 0;        // the typical denominator of the PT2; 0 if it is not known

    static auto fields(auto& m) { return std::tie(m.energy, m.pt2, m.label, m.multiplicity, m.gap); }
  };

  std::uint64_t determinants = 0;
  std::vector<State> states;

  static auto fields(auto& m) { return std::tie(m.determinants, m.states); }
};

// The orbitals that a selection's determinants are over.
struct SelectionOrbitals {
  enum class Kind : std::uint8_t {
    kGiven,
    kMeanField,
    kNatural,
    kSplitLocalised,
    kBrokenSymmetry,
    kLocalised
  };

  Kind kind = Kind::kGiven;  // before any optimisation
  bool is_optimised = false;
  bool keeps_symmetry = true;      // otherwise the labels are those of a subgroup, and name no irrep
  std::vector<double> rotation{};  // [given orbital, own orbital]; empty for none
  std::vector<int> labels{};       // of the rotated orbitals

  static auto fields(auto& m) {
    return std::tie(m.kind, m.is_optimised, m.keeps_symmetry, m.rotation, m.labels);
  }

  // Such as "natural, then optimised".
  std::string name() const;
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
    std::optional<EnergyEstimate> full_ci{};  // extrapolated
    std::string why_no_full_ci{};
    // Above the lowest state, with uncertainties that cover the distance to full CI.
    std::optional<EnergyEstimate> excitation_with_pt2{};
    std::optional<EnergyEstimate> excitation_in_full_ci{};
  };

  std::size_t determinants = 0;
  std::vector<State> states{};  // as in the solution; none if a stop came before their PT2
  std::vector<SelectionStep> steps{};
  std::size_t resumed_steps = 0;
  double perturbation_seconds = 0;
  double orbital_seconds = 0;  // for mean fields, and to choose and optimise orbitals
  // The memory ended before the goal was reached. That is no convergence, but the last space is solved in
  // full.
  bool is_cut_short = false;
  SelectionOrbitals orbitals{};
};

struct Selection {
  Solution solution;  // in the last space that was finished. Its costs cover all steps in the final orbitals
  SelectionHistory history{};
};

// Grows a space by CIPSI for the lowest states of the whole space. Throws InputError. A stop gives a solution
// that has not converged.
Selection select(const System& system, const StateChoice& states, const SelectionGoal& goal,
                 const Workplace& workplace, SelectOptions options);

}  // namespace sigmaq
