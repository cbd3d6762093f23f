#pragma once

#include <span>

#include "master/selection/selection_state.h"

// The decisions about a selection's orbitals. They are pure functions.
namespace sigmaq {

struct OrbitalFacts {
  OrbitalChoice choice = OrbitalChoice::kAutomatic;
  double determinants = 0;  // at which the selection should end
  double full_ci_size = HUGE_VAL;
  int orbitals = 0;
  int electrons = 0;
  bool has_start = false;  // whose determinants are over the given orbitals
  // An attraction breaks the symmetry of the charges, and optimised orbitals would settle on one of two equal
  // patterns.
  bool is_repulsive = true;
  bool must_keep_symmetry = false;  // as only some irreps are asked for
  bool has_memory_to_rotate = true;
  bool has_memory_to_optimise = true;
  bool is_strongly_correlated = false;
  bool suits_mean_field = true;  // the given orbitals make one determinant of the restricted solution
  bool is_extended = false;      // it has bonds enough for local orbitals to be the more compact
};

struct OrbitalPlan {
  bool tries_natural = false;
  bool tries_local = false;
  std::size_t trial_size = 0;
  std::uint32_t most_rounds = 0;    // of optimisation
  std::size_t most_trial_size = 0;  // for trials that the energy with and without PT2 ranks differently
  double share_of_fall_left = 1;    // of a trial's, at the size of the selection itself

  bool keeps_orbitals() const { return !tries_natural && !tries_local; }
};

OrbitalPlan plan_orbitals(const OrbitalFacts& facts);

// Strong correlation can hide the right state from a selection in delocalised orbitals, and leave its PT2
// tiny. Where the plan tries no others, a trial in them still bounds the energies. Returns its size, or 0 for
// none.
std::size_t size_of_check_in_local_orbitals(const OrbitalFacts& facts);

// Roughly what the selection itself will take, in floating-point operations.
double cost_of_selection(const OrbitalFacts& facts);

constexpr int kStepsInARound = 4;
// A smaller trial takes no time worth saving, and hides more than it shows. It may thus exceed the selection.
constexpr std::size_t kSmallestTrial = 8000;

struct TrialAction {
  enum class Kind : std::uint8_t { kFindNaturalOrbitals, kSelect, kOptimise, kEnlarge, kDrop, kChoose };

  Kind kind;
  std::size_t trial;

  bool operator==(const TrialAction&) const = default;
};

TrialAction next_trial_action(std::span<const TrialStanding> trials, const OrbitalPlan& plan);

// What trials are compared by: half way from the variational energy to the estimate of full CI. Of two that
// head for the same state, that is lower for the more compact.
double merit_of(const TrialStanding& trial);

}  // namespace sigmaq
