#pragma once

#include "common/jobs/perturbation_job.h"
#include "master/selection/selection.h"

namespace sigmaq {

// In one space, beyond the number of roots.
constexpr std::size_t kMostExtraGuards = 14;

// The space of one symmetry label in one group, and the lowest states that are followed in it. Some are
// wanted; the others are guards, which might yet turn out lower.
struct IrrepSpace {
  std::uint64_t group = 0;
  int label = 0;
  std::vector<double> weights{};  // one for each state that is followed: its say in the selection
  bool is_closed = false;         // no state above those followed can matter
  WaveFunction wave_function{};   // the last states, with zeros for determinants that came later

  static auto fields(auto& m) { return std::tie(m.group, m.label, m.weights, m.is_closed, m.wave_function); }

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
  std::vector<std::size_t> states_with_a_say() const;
};

// 0 for unrestricted orbitals.
int multiplicity_of(const Solution::State& state);

std::size_t total_size(const std::vector<IrrepSpace>& irrep_spaces);

// Each as its space and its place there, lowest first.
std::vector<std::pair<IrrepSpace*, std::size_t>> wanted_states(std::vector<IrrepSpace>& irrep_spaces);

std::vector<IrrepSpace*> wanted_spaces(std::vector<IrrepSpace>& irrep_spaces);

// Moves the wanted states out of their spaces, into one wave function.
WaveFunction take_wanted_states(std::vector<IrrepSpace>& irrep_spaces, const Symmetry& symmetry);

// Scored by their weight in the states that have a say.
ScoredList weighted_determinants(const IrrepSpace& irrep_space);

}  // namespace sigmaq
