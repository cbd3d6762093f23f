#pragma once

#include "master/orbitals/quasi_newton.h"
#include "master/selection/evidence.h"
#include "master/selection/irrep_space.h"
#include "master/selection/step_plan.h"

namespace sigmaq {

// Spaces that have grown and are still to be solved, and all else that their growth needs to go on.
struct Growth {
  Phase phase = Phase::kFindingStates;
  std::vector<IrrepSpace> irrep_spaces{};
  std::vector<SelectionStep> steps{};
  std::uint64_t filled = 0;          // the limit on determinants that they have reached, if any
  std::uint64_t least_size = 0;      // see smallest_useful_size
  double expected_pt2 = 1;           // the smallest that these spaces are likely to have
  std::optional<double> estimate{};  // see judge_states
  WaveFunction start{};              // determinants that are still to join
  std::uint64_t iterations = 0;
  std::uint64_t products = 0;

  static auto fields(auto& m) {
    return std::tie(m.phase, m.irrep_spaces, m.steps, m.filled, m.least_size, m.expected_pt2, m.estimate,
                    m.start, m.iterations, m.products);
  }

  bool awaits_start() const { return start.determinants.size() != 0; }
};

// How a trial stands. The energies are means over the wanted states.
struct TrialStanding {
  enum class Stage : std::uint8_t { kAwaitsNaturalOrbitals, kAwaitsSelection, kSelected };

  Stage stage = Stage::kAwaitsSelection;
  double energy = 0;
  double fall = 0;       // to the estimate of full CI
  double last_gain = 0;  // of a round of optimisation
  std::uint32_t rounds = 0;
  std::uint64_t size = 0;      // the limit on its determinants
  double share_that_fits = 1;  // of its states, within the limit of the selection itself

  static auto fields(auto& m) {
    return std::tie(m.stage, m.energy, m.fall, m.last_gain, m.rounds, m.size, m.share_that_fits);
  }
};

// A small selection in one set of orbitals, to compare those with others and to optimise them.
struct Trial {
  SelectionOrbitals orbitals{};
  TrialStanding standing{};
  std::vector<IrrepSpace> irrep_spaces{};
  QuasiNewton optimiser{};

  static auto fields(auto& m) { return std::tie(m.orbitals, m.standing, m.irrep_spaces, m.optimiser); }
};

// All that a checkpoint holds.
struct SelectionState {
  double expected_size = 0;     // of the last space, which the choice of orbitals is planned for
  std::vector<Trial> trials{};  // that still compete
  std::optional<SelectionOrbitals> orbitals{};  // once they are chosen
  std::vector<Evidence> evidence{};             // by group
  Growth growth{};

  static auto fields(auto& m) {
    return std::tie(m.expected_size, m.trials, m.orbitals, m.evidence, m.growth);
  }
};

}  // namespace sigmaq
