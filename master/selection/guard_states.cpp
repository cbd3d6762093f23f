#include "master/selection/guard_states.h"

#include <cmath>
#include <map>

namespace sigmaq {
namespace {

constexpr double kDegenerate = 1e-7;
constexpr double kLeastWeight = 0.02, kMostWeight = 50;
constexpr double kFirstDrift = 0.3;  // of the gain
// The shares of a second-order gain by which two states' estimates may differ from full CI: of the part that
// both have, and of the rest.
constexpr double kErrorOfSharedGain = 0.25, kErrorOfOwnGain = 0.6;
// A state that is not followed yet may fall this much further than any that is.
constexpr double kMarginOnFall = 1.2;
// Beyond this size a space suits the states that it was grown for, and a new guard would show nothing.
constexpr std::size_t kLargestOpenSpace = 5000;
// Stretched bonds need many configurations for a low spin, and few for a high one. In a smaller space than
// this, the estimate of the low spin may be far too high, and nothing shows it.
constexpr std::size_t kSmallestFairSpace = 1500;
// The overlap of two states' weights by configuration, from which one's space serves the other too.
constexpr double kAlike = 0.8;

double estimate_of(const IrrepSpace::State& state) { return state.solved.energy - fall_of(state); }

// Two states' estimates err alike as far as their corrections are alike. Under strong correlation they err by
// more than their corrections, which only their drift from step to step shows.
bool may_lie_below(const IrrepSpace::State& state, const IrrepSpace::State& other, double drift) {
  const double own = state.screened.gain, others = other.screened.gain;
  return estimate_of(state) - kErrorOfSharedGain * std::min(own, others) -
             kErrorOfOwnGain * std::abs(own - others) - drift <
         estimate_of(other) - kDegenerate;
}

// States of one spin ladder are made of the same configurations. A space that is grown for the lower spin
// holds all that the higher needs, so their order there is to be trusted, and the higher needs no guarding.
void release_guards_that_are_served(IrrepSpace& irrep_space) {
  const auto is_guard = [](const IrrepSpace::State& state) { return state.is_needed && !state.is_wanted; };
  if (irrep_space.size() < kSmallestFairSpace || !irrep_space.is_wanted() ||
      std::ranges::none_of(irrep_space.states, is_guard))
    return;
  const std::vector<std::uint32_t> numbers = configuration_numbers(irrep_space.wave_function.determinants);
  Matrix weights = Matrix::Zero(std::ranges::max(numbers) + 1, std::ssize(irrep_space.states));
  for (Eigen::Index k = 0; k < weights.cols(); ++k)
    for (std::size_t d = 0; const double coefficient : irrep_space.wave_function.states[k].coefficients)
      weights(numbers[d++], k) += coefficient * coefficient;
  const Matrix likeness = weights.cwiseSqrt().transpose() * weights.cwiseSqrt();
  for (Eigen::Index guard = 0; guard < weights.cols(); ++guard) {
    IrrepSpace::State& state = irrep_space.states[guard];
    bool is_served = false;
    bool is_above_all = true;
    for (Eigen::Index k = 0; const IrrepSpace::State& other : irrep_space.states) {
      is_served |= other.is_wanted && likeness(guard, k) > kAlike &&
                   multiplicity_of(other.solved) <= multiplicity_of(state.solved);
      is_above_all &= !other.is_wanted || k < guard;
      ++k;
    }
    if (is_served && is_above_all && is_guard(state)) state.is_needed = false;
  }
}

// What the guards of one group are held against.
struct WantedStates {
  double last_estimate = HUGE_VAL;  // unless the spaces hold too few states
  double fall_of_last = 0;
  int highest_multiplicity = 0;

  bool are_all_there() const { return last_estimate != HUGE_VAL; }
};

std::map<std::size_t, WantedStates> wanted_by_group(const std::vector<IrrepSpace>& irrep_spaces) {
  std::map<std::size_t, WantedStates> by_group;
  for (const IrrepSpace& irrep_space : irrep_spaces)
    for (const IrrepSpace::State& state : irrep_space.states) {
      WantedStates& wanted = by_group[irrep_space.group];
      if (state.is_wanted)
        wanted.highest_multiplicity = std::max(wanted.highest_multiplicity, multiplicity_of(state.solved));
      if (!state.is_last_wanted) continue;
      wanted.last_estimate = estimate_of(state);
      wanted.fall_of_last = fall_of(state);
    }
  return by_group;
}

// Keeps the best few states of each spin below `highest` followed: more than one, as a hidden symmetry
// may set them apart. Returns whether the space has them all.
bool protect_lower_spins(IrrepSpace& irrep_space, int lowest, int highest) {
  constexpr std::size_t kOfEachSpin = 3;
  bool has_all = true;
  for (int multiplicity = lowest; multiplicity < highest; multiplicity += 2) {
    std::vector<IrrepSpace::State*> alike;
    for (IrrepSpace::State& state : irrep_space.states)
      if (multiplicity_of(state.solved) == multiplicity) alike.push_back(&state);
    std::ranges::stable_sort(alike, {}, [](const IrrepSpace::State* state) { return estimate_of(*state); });
    has_all &= alike.size() >= kOfEachSpin;
    alike.resize(std::min(alike.size(), kOfEachSpin));
    for (IrrepSpace::State* state : alike) state->is_needed = true;
  }
  return has_all;
}

void keep_needed_states(IrrepSpace& irrep_space) {
  while (!irrep_space.states.empty() && !irrep_space.states.back().is_needed) irrep_space.states.pop_back();
  irrep_space.weights.resize(irrep_space.states.size());
  irrep_space.wave_function.states.resize(irrep_space.states.size());
  irrep_space.is_closed = true;
}

}  // namespace

// Renormalised, because plain second order overshoots in a small space.
double fall_of(const IrrepSpace::State& state) { return state.screened.gain / (1 + state.screened.norm); }

double judge_states(std::vector<IrrepSpace>& irrep_spaces, std::size_t roots,
                    std::optional<double> earlier_estimate) {
  std::map<std::size_t, std::vector<IrrepSpace::State*>> by_group;
  for (IrrepSpace& irrep_space : irrep_spaces)
    for (IrrepSpace::State& state : irrep_space.states) by_group[irrep_space.group].push_back(&state);
  double estimates = 0;
  double gains = 0;
  double count = 0;
  for (auto& [group, ranked] : by_group) {
    std::ranges::stable_sort(ranked, {}, [](const IrrepSpace::State* state) { return estimate_of(*state); });
    for (const IrrepSpace::State* state : std::span(ranked).first(std::min(roots, ranked.size()))) {
      estimates += estimate_of(*state);
      gains += state->screened.gain;
      ++count;
    }
  }
  const double mean = estimates / count;
  const double drift = earlier_estimate ? std::abs(mean - *earlier_estimate) : kFirstDrift * gains / count;
  for (const auto& [group, ranked] : by_group)
    for (std::size_t k = 0; k < ranked.size(); ++k) {
      ranked[k]->is_wanted = k < roots;
      ranked[k]->is_last_wanted = k + 1 == roots;
      ranked[k]->is_needed = k < roots || may_lie_below(*ranked[k], *ranked[roots - 1], drift);
    }
  for (IrrepSpace& irrep_space : irrep_spaces) release_guards_that_are_served(irrep_space);
  return mean;
}

bool follow_needed_states(std::vector<IrrepSpace>& irrep_spaces, std::size_t roots,
                          std::optional<int> lowest_multiplicity) {
  std::map<std::size_t, WantedStates> by_group = wanted_by_group(irrep_spaces);
  bool has_guards = false;
  for (IrrepSpace& irrep_space : irrep_spaces) {
    const WantedStates& wanted = by_group[irrep_space.group];
    const bool lacks_a_lower_spin =
        lowest_multiplicity && irrep_space.size() < kSmallestFairSpace &&
        !protect_lower_spins(irrep_space, *lowest_multiplicity, wanted.highest_multiplicity);
    for (std::size_t k = 0; k < std::min(irrep_space.states.size(), irrep_space.weights.size()); ++k)
      irrep_space.weights[k] =
          irrep_space.states[k].is_needed ? std::max(irrep_space.weights[k], kLeastWeight) : 0;
    double deepest = wanted.fall_of_last;
    for (const IrrepSpace::State& state : irrep_space.states) deepest = std::max(deepest, fall_of(state));
    const std::size_t followed = irrep_space.weights.size();
    const bool may_open = !irrep_space.is_closed && irrep_space.size() < kLargestOpenSpace &&
                          followed < roots + kMostExtraGuards && irrep_space.states.size() == followed;
    irrep_space.has_new_guards =
        may_open && (lacks_a_lower_spin || irrep_space.states.back().solved.energy - kMarginOnFall * deepest <
                                               wanted.last_estimate);
    if (irrep_space.has_new_guards)
      irrep_space.weights.resize(std::min(2 * followed, roots + kMostExtraGuards), 1);
    else if (wanted.are_all_there() || irrep_space.states.size() == followed)
      keep_needed_states(irrep_space);
    has_guards |= irrep_space.has_new_guards || !wanted.are_all_there() ||
                  std::ranges::any_of(irrep_space.states, [](const IrrepSpace::State& state) {
                    return state.is_needed && !state.is_wanted;
                  });
  }
  std::erase_if(irrep_spaces, [](const IrrepSpace& irrep_space) { return irrep_space.weights.empty(); });
  return has_guards;
}

void balance(std::vector<IrrepSpace>& irrep_spaces) {
  constexpr double kLeastGain = 1e-30;  // has a logarithm
  const auto gain_of = [](const IrrepSpace::State& state) { return state.screened.gain + kLeastGain; };
  double mean = 0, count = 0;
  for (const IrrepSpace& irrep_space : irrep_spaces)
    for (const IrrepSpace::State& state : irrep_space.states)
      if (state.is_wanted) {
        mean += std::log(gain_of(state));
        ++count;
      }
  for (IrrepSpace& irrep_space : irrep_spaces)
    for (std::size_t k = 0; k < std::min(irrep_space.states.size(), irrep_space.weights.size()); ++k) {
      if (!irrep_space.states[k].is_needed) continue;
      const double lag = std::clamp(gain_of(irrep_space.states[k]) / std::exp(mean / count), 0.5, 2.0);
      irrep_space.weights[k] =
          std::clamp(irrep_space.weights[k] * lag * std::sqrt(lag), kLeastWeight, kMostWeight);
    }
}

// The gain also counts intruders, whose terms in the PT2 may cancel the others.
bool have_pt2_below(const std::vector<IrrepSpace>& irrep_spaces, double limit) {
  for (const IrrepSpace& irrep_space : irrep_spaces)
    for (const IrrepSpace::State& state : irrep_space.states)
      if (state.is_needed && !(std::abs(state.pt2.value) < limit && state.screened.gain < 2 * limit))
        return false;
  return true;
}

std::vector<UpperBound> bounds_on_wanted_states(std::vector<IrrepSpace>& irrep_spaces,
                                                const std::vector<Evidence>& evidence) {
  std::vector<UpperBound> bounds;
  std::vector<std::size_t> ranks(evidence.size());
  for (const auto& [space, k] : wanted_states(irrep_spaces))
    bounds.push_back(evidence.empty() ? UpperBound()
                                      : evidence[space->group].bound_on(ranks[space->group]++));
  return bounds;
}

void dismiss_guards(std::vector<IrrepSpace>& irrep_spaces) {
  for (IrrepSpace& irrep_space : irrep_spaces) {
    for (std::size_t k = 0; k < irrep_space.states.size(); ++k) {
      irrep_space.states[k].is_needed = irrep_space.states[k].is_wanted;
      // Earlier weights made up for the guards' pull on the space.
      irrep_space.weights[k] = irrep_space.states[k].is_wanted ? 1 : 0;
    }
    keep_needed_states(irrep_space);
  }
  std::erase_if(irrep_spaces, [](const IrrepSpace& irrep_space) { return irrep_space.weights.empty(); });
}

}  // namespace sigmaq
