#pragma once

#include "common/jobs/perturbation_job.h"
#include "master/selection/selection.h"

namespace sigmaq {

// In one space, beyond the number of roots.
constexpr std::size_t kMostExtraGuards = 14;

// The space of one symmetry label, and the lowest states that are followed in it. Some are wanted; the others
// are guards, which might yet turn out lower.
struct IrrepSpace {
  int label = 0;
  std::vector<double> weights;  // one for each state that is followed: its say in the selection
  bool is_closed = false;       // no state above those followed can matter
  WaveFunction wave_function;   // the last states, with zeros for determinants that came later

  static auto fields(auto& m) { return std::tie(m.label, m.weights, m.is_closed, m.wave_function); }

  // What the present step has found. None of it is saved.
  struct State {
    Solution::State solved;
    PerturbationSums screened{};
    EnergyEstimate pt2{};
    bool is_wanted = false;
    bool is_needed = false;       // wanted, or a guard that is still needed
    bool is_last_wanted = false;  // a guard must be able to pass it
  };
  std::vector<State> states{};
  ScoredList candidates{};
  bool has_new_guards = false;

  std::size_t size() const { return wave_function.determinants.size(); }
  bool is_wanted() const { return std::ranges::any_of(states, &State::is_wanted); }
};

// 0 for unrestricted orbitals.
int multiplicity_of(const Solution::State& state);

std::size_t total_size(const std::vector<IrrepSpace>& irrep_spaces);

// Each as its space and its place there, lowest first.
std::vector<std::pair<IrrepSpace*, std::size_t>> wanted_states(std::vector<IrrepSpace>& irrep_spaces);

// Moves them out of their spaces, into one wave function.
WaveFunction take_wanted_states(std::vector<IrrepSpace>& irrep_spaces);

// All that a selection needs to go on: spaces that have grown and are still to be solved.
struct SelectionState {
  std::vector<IrrepSpace> irrep_spaces{};
  std::vector<SelectionStep> steps{};
  std::uint64_t filled = 0;          // the limit on determinants that they have reached, if any
  double expected_pt2 = 1;           // the smallest that these spaces are likely to have
  std::optional<double> estimate{};  // see judge_states
  bool has_guards = true;
  bool is_precise = false;  // this step may be the last
  WaveFunction start{};     // determinants that are still to join
  std::uint64_t iterations = 0;
  std::uint64_t products = 0;
  std::optional<NaturalOrbitals> natural_orbitals{};  // where the spaces are over those

  static auto fields(auto& m) {
    return std::tie(m.irrep_spaces, m.steps, m.filled, m.expected_pt2, m.estimate, m.has_guards, m.is_precise,
                    m.start, m.iterations, m.products, m.natural_orbitals);
  }

  bool awaits_start() const { return start.determinants.size() != 0; }
};

}  // namespace sigmaq
