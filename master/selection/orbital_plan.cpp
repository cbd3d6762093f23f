#include "master/selection/orbital_plan.h"

#include <cmath>

namespace sigmaq {
namespace {

constexpr std::uint32_t kMostRounds = 10;
// The share of the selection's size that a trial has.
constexpr double kShareIfAskedFor = 1.0 / 8;
constexpr double kShareToOptimise = 1.0 / 20;
constexpr double kShareOfAFirstLook = 1.0 / 50;
// Orbitals hardly improve beyond this many determinants.
constexpr double kLargestTrial = 100000;

constexpr double kMostShareOfFullCi = 0.2;
// Fewer determinants than this are asked for to look at the given orbitals.
constexpr double kSmallestSelectionInOtherOrbitals = 200;
// Below this size, a first selection would cost a weakly correlated molecule more than a tenth of its time.
constexpr double kSmallestRotatedSelection = 300000;
constexpr double kShareForRotation = 0.05;  // of its work
// Local orbitals lose symmetry, which only pays once they are optimised.
constexpr std::uint32_t kFewestRoundsForLocalOrbitals = 3;
// Strong correlation is worth this many operations, a few seconds' worth, however small the selection.
constexpr double kLeastEffort = 1e11;

// A round that gains less than this share of what the selection itself will miss ends the optimisation.
constexpr double kNegligibleGain = 0.02;
constexpr double kRounding = 1e-7;  // of the energies of trials
// A trial is dropped if it trails by more than this many times its last gain, or this share of its fall
// before any.
constexpr double kRoundsToCatchUp = 2;
constexpr double kShareToCatchUp = 0.3;

double cost_of_rotation(const OrbitalFacts& facts) { return 8 * std::pow(facts.orbitals, 5); }

// Each step also takes density matrices and their product with the integrals.
std::uint32_t rounds_within(double effort, const OrbitalFacts& facts) {
  return std::uint32_t(
      std::min<double>(kMostRounds, effort / (3 * kStepsInARound * cost_of_rotation(facts))));
}

std::size_t trial_size(const OrbitalFacts& facts, double share) {
  const double least =
      std::min<double>(kSmallestTrial, std::max(facts.determinants, kMostShareOfFullCi * facts.full_ci_size));
  return std::size_t(std::clamp(share * facts.determinants, least, kLargestTrial));
}

bool has_converged(const TrialStanding& trial, const OrbitalPlan& plan) {
  return trial.rounds >= plan.most_rounds ||
         (trial.rounds > 0 &&
          trial.last_gain <= kNegligibleGain * plan.share_of_fall_left * trial.fall + kRounding);
}

double gain_to_come(const TrialStanding& trial, const OrbitalPlan& plan) {
  if (has_converged(trial, plan)) return 0;
  return trial.rounds == 0 ? kShareToCatchUp * trial.fall : kRoundsToCatchUp * trial.last_gain;
}

// For a selection that is smaller than its trials: whether it would lose much more of the states than with
// `other`.
bool is_too_spread(const TrialStanding& trial, const TrialStanding& other) {
  constexpr double kLeastShare = 0.3;
  constexpr double kNegligibleShare = 1e-3;
  if (trial.share_that_fits < kLeastShare) return other.share_that_fits >= kLeastShare;
  const bool is_as_low = merit_of(other) <= merit_of(trial) + kRounding;
  return is_as_low && 1 - trial.share_that_fits > 2 * (1 - other.share_that_fits) + kNegligibleShare;
}

}  // namespace

double cost_of_selection(const OrbitalFacts& facts) {
  return 60 * facts.determinants * facts.electrons * facts.electrons * facts.orbitals;
}

OrbitalPlan plan_orbitals(const OrbitalFacts& facts) {
  if (facts.choice == OrbitalChoice::kKeep) return {};
  if (facts.choice == OrbitalChoice::kNatural)
    return {.tries_natural = true, .trial_size = trial_size(facts, kShareIfAskedFor)};
  const bool is_hard = facts.is_strongly_correlated || !facts.suits_mean_field;
  const auto optimising = [&](bool tries_local, std::uint32_t rounds) {
    const std::size_t size = trial_size(facts, kShareToOptimise);
    // A PT2 falls about as the cube root of the size, or faster.
    return OrbitalPlan{.tries_natural = true,
                       .tries_local = tries_local,
                       .trial_size = size,
                       .most_rounds = rounds,
                       .most_trial_size = 4 * size,
                       .share_of_fall_left = std::cbrt(std::min(1.0, double(size) / facts.determinants))};
  };
  if (facts.choice == OrbitalChoice::kOptimise)
    return optimising(!facts.has_start && (is_hard || facts.is_extended), kMostRounds);
  if (facts.has_start || !facts.is_repulsive || !facts.has_memory_to_rotate ||
      facts.determinants < kSmallestSelectionInOtherOrbitals)
    return {};

  const double cost = cost_of_selection(facts);
  const double effort = std::max(cost, kLeastEffort);
  const std::uint32_t rounds = facts.has_memory_to_optimise ? rounds_within(effort, facts) : 0;
  if (is_hard && cost_of_rotation(facts) <= effort) return optimising(true, rounds);
  if (facts.determinants < kSmallestRotatedSelection || cost_of_rotation(facts) > kShareForRotation * cost)
    return {};
  if (facts.is_extended && rounds >= kFewestRoundsForLocalOrbitals) return optimising(true, rounds);
  return {.tries_natural = true, .trial_size = trial_size(facts, kShareOfAFirstLook)};
}

std::size_t size_of_check_in_local_orbitals(const OrbitalFacts& facts) {
  const bool is_tried_anyway = plan_orbitals(facts).tries_local && !facts.must_keep_symmetry;
  const bool is_affordable = facts.has_memory_to_rotate &&
                             cost_of_rotation(facts) <= std::max(cost_of_selection(facts), kLeastEffort);
  return facts.is_strongly_correlated && is_affordable && !is_tried_anyway
             ? trial_size(facts, kShareOfAFirstLook)
             : 0;
}

double merit_of(const TrialStanding& trial) { return trial.energy - trial.fall / 2; }

TrialAction next_trial_action(std::span<const TrialStanding> trials, const OrbitalPlan& plan) {
  using Kind = TrialAction::Kind;
  for (std::size_t k = 0; k < trials.size(); ++k) {
    if (trials[k].stage == TrialStanding::Stage::kAwaitsNaturalOrbitals)
      return {Kind::kFindNaturalOrbitals, k};
    if (trials.size() == 1 && plan.most_rounds == 0) return {Kind::kChoose, k};
    if (trials[k].stage == TrialStanding::Stage::kAwaitsSelection) return {Kind::kSelect, k};
  }
  const auto place_of = [&](auto trial) { return std::size_t(trial - trials.begin()); };
  // Only trials of one size can be compared.
  const auto [smallest, largest] = std::ranges::minmax_element(trials, {}, &TrialStanding::size);
  if (smallest->size < largest->size) return {Kind::kEnlarge, place_of(smallest)};
  for (std::size_t k = 0; k < trials.size(); ++k)
    if (std::ranges::any_of(trials,
                            [&](const TrialStanding& other) { return is_too_spread(trials[k], other); }))
      return {Kind::kDrop, k};

  // Either may be right: the one with the lowest merit, or the one with the lowest energy, whose PT2 may be
  // the truer.
  const std::size_t leader = place_of(std::ranges::min_element(trials, {}, merit_of));
  const std::size_t lowest = place_of(std::ranges::min_element(trials, {}, &TrialStanding::energy));
  for (std::size_t k = 0; k < trials.size(); ++k) {
    const double at_best = merit_of(trials[k]) - gain_to_come(trials[k], plan);
    if (k != leader && k != lowest && at_best >= merit_of(trials[leader])) return {Kind::kDrop, k};
  }
  // The one that has had the fewest rounds goes next, and of those the best.
  std::optional<std::size_t> next;
  const auto turn_of = [&](std::size_t k) { return std::pair(trials[k].rounds, merit_of(trials[k])); };
  for (std::size_t k = 0; k < trials.size(); ++k)
    if (!has_converged(trials[k], plan) && (!next || turn_of(k) < turn_of(*next))) next = k;
  if (next) return {Kind::kOptimise, *next};
  if (leader != lowest && trials[lowest].size < plan.most_trial_size) return {Kind::kEnlarge, lowest};
  return {Kind::kChoose, leader};
}

}  // namespace sigmaq
