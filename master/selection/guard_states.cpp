#include "master/selection/guard_states.h"

#include <cmath>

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

// Renormalised, because plain second order overshoots in a small space.
double fall_of(const IrrepSpace::State& state) { return state.screened.gain / (1 + state.screened.norm); }
double estimate_of(const IrrepSpace::State& state) { return state.solved.energy - fall_of(state); }

// Two states' estimates err alike as far as their corrections are alike. Under strong correlation they err by
// more than their corrections, which only their drift from step to step shows.
bool may_lie_below(const IrrepSpace::State& state, const IrrepSpace::State& other, double drift) {
  const double own = state.screened.gain, others = other.screened.gain;
  return estimate_of(state) - kErrorOfSharedGain * std::min(own, others) -
             kErrorOfOwnGain * std::abs(own - others) - drift <
         estimate_of(other) - kDegenerate;
}

const IrrepSpace::State* last_wanted_state(const std::vector<IrrepSpace>& irrep_spaces) {
  for (const IrrepSpace& irrep_space : irrep_spaces)
    for (const IrrepSpace::State& state : irrep_space.states)
      if (state.is_last_wanted) return &state;
  return nullptr;
}

int highest_wanted_multiplicity(const std::vector<IrrepSpace>& irrep_spaces) {
  int highest = 0;
  for (const IrrepSpace& irrep_space : irrep_spaces)
    for (const IrrepSpace::State& state : irrep_space.states)
      if (state.is_wanted) highest = std::max(highest, multiplicity_of(state.solved));
  return highest;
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

double judge_states(std::vector<IrrepSpace>& irrep_spaces, std::size_t roots,
                    std::optional<double> earlier_estimate) {
  std::vector<IrrepSpace::State*> ranked;
  for (IrrepSpace& irrep_space : irrep_spaces)
    for (IrrepSpace::State& state : irrep_space.states) ranked.push_back(&state);
  std::ranges::stable_sort(ranked, {}, [](const IrrepSpace::State* state) { return estimate_of(*state); });
  const auto lowest = std::span(ranked).first(std::min(roots, ranked.size()));
  double mean = 0, gain = 0;
  for (const IrrepSpace::State* state : lowest) {
    mean += estimate_of(*state) / double(lowest.size());
    gain += state->screened.gain / double(lowest.size());
  }
  const double drift = earlier_estimate ? std::abs(mean - *earlier_estimate) : kFirstDrift * gain;
  for (std::size_t k = 0; k < ranked.size(); ++k) {
    ranked[k]->is_wanted = k < roots;
    ranked[k]->is_last_wanted = k + 1 == roots;
    ranked[k]->is_needed = k < roots || may_lie_below(*ranked[k], *lowest.back(), drift);
  }
  return mean;
}

bool follow_needed_states(std::vector<IrrepSpace>& irrep_spaces, std::size_t roots,
                          std::optional<int> lowest_multiplicity) {
  const IrrepSpace::State* const last = last_wanted_state(irrep_spaces);
  const double last_estimate = last == nullptr ? HUGE_VAL : estimate_of(*last);
  const double fall_of_last = last == nullptr ? 0 : fall_of(*last);
  const int highest_multiplicity = highest_wanted_multiplicity(irrep_spaces);
  for (IrrepSpace& irrep_space : irrep_spaces)
    irrep_space.has_new_guards =
        lowest_multiplicity && irrep_space.size() < kSmallestFairSpace &&
        !protect_lower_spins(irrep_space, *lowest_multiplicity, highest_multiplicity);
  bool has_guards = false;
  for (IrrepSpace& irrep_space : irrep_spaces) {
    for (std::size_t k = 0; k < std::min(irrep_space.states.size(), irrep_space.weights.size()); ++k)
      irrep_space.weights[k] =
          irrep_space.states[k].is_needed ? std::max(irrep_space.weights[k], kLeastWeight) : 0;
    double deepest = fall_of_last;
    for (const IrrepSpace::State& state : irrep_space.states) deepest = std::max(deepest, fall_of(state));
    const std::size_t followed = irrep_space.weights.size();
    irrep_space.has_new_guards =
        !irrep_space.is_closed && irrep_space.size() < kLargestOpenSpace &&
        followed < roots + kMostExtraGuards && irrep_space.states.size() == followed &&
        (irrep_space.has_new_guards ||
         irrep_space.states.back().solved.energy - kMarginOnFall * deepest < last_estimate);
    if (irrep_space.has_new_guards)
      irrep_space.weights.resize(std::min(2 * followed, roots + kMostExtraGuards), 1);
    else if (last != nullptr || irrep_space.states.size() == followed)
      keep_needed_states(irrep_space);
    has_guards |= irrep_space.has_new_guards || last == nullptr ||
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
