#include "master/selection/contest.h"

#include <cmath>

namespace sigmaq {
namespace {

constexpr double kDegenerate = 1e-7;
constexpr double kLeastWeight = 0.02, kMostWeight = 50;
constexpr double kFirstDrift = 0.3;  // of the gain
// Beyond this size a space suits the states that it was grown for, and a new guard would show nothing.
constexpr std::size_t kLargestOpenTrack = 5000;
// Stretched bonds need many configurations for a low spin, and few for a high one. In a smaller space than
// this, the estimate of the low spin may be far too high, and nothing shows it.
constexpr std::size_t kSmallestFairTrack = 1500;

// Renormalised, because plain second order overshoots in a small space.
double fall_of(const Track::State& state) { return state.screened.gain / (1 + state.screened.norm); }
double estimate_of(const Track::State& state) { return state.solved.energy - fall_of(state); }

// Two states' estimates err alike as far as their corrections are alike. Under strong correlation they err by
// more than their corrections, which only their drift from step to step shows.
bool may_lie_below(const Track::State& state, const Track::State& other, double drift) {
  const double own = state.screened.gain, others = other.screened.gain;
  return estimate_of(state) - 0.25 * std::min(own, others) - 0.6 * std::abs(own - others) - drift <
         estimate_of(other) - kDegenerate;
}

const Track::State* state_at_the_bar(const std::vector<Track>& tracks) {
  for (const Track& track : tracks)
    for (const Track::State& state : track.states)
      if (state.sets_the_bar) return &state;
  return nullptr;
}

int highest_wanted_multiplicity(const std::vector<Track>& tracks) {
  int highest = 0;
  for (const Track& track : tracks)
    for (const Track::State& state : track.states)
      if (state.is_wanted) highest = std::max(highest, multiplicity_of(state.solved));
  return highest;
}

// Keeps the best few states of each spin below `highest` in the contest: more than one, as a hidden symmetry
// may set them apart. Returns whether the track has them all.
bool protect_lower_spins(Track& track, int lowest, int highest) {
  constexpr std::size_t kOfEachSpin = 3;
  bool has_all = true;
  for (int multiplicity = lowest; multiplicity < highest; multiplicity += 2) {
    std::vector<Track::State*> alike;
    for (Track::State& state : track.states)
      if (multiplicity_of(state.solved) == multiplicity) alike.push_back(&state);
    std::ranges::stable_sort(alike, {}, [](const Track::State* state) { return estimate_of(*state); });
    has_all &= alike.size() >= kOfEachSpin;
    alike.resize(std::min(alike.size(), kOfEachSpin));
    for (Track::State* state : alike) state->is_contender = true;
  }
  return has_all;
}

void keep_contenders(Track& track) {
  while (!track.states.empty() && !track.states.back().is_contender) track.states.pop_back();
  track.weights.resize(track.states.size());
  track.wave_function.states.resize(track.states.size());
  track.is_closed = true;
}

}  // namespace

double judge_states(std::vector<Track>& tracks, std::size_t roots, std::optional<double> earlier_estimate) {
  std::vector<Track::State*> ranked;
  for (Track& track : tracks)
    for (Track::State& state : track.states) ranked.push_back(&state);
  std::ranges::stable_sort(ranked, {}, [](const Track::State* state) { return estimate_of(*state); });
  const auto lowest = std::span(ranked).first(std::min(roots, ranked.size()));
  double mean = 0, gain = 0;
  for (const Track::State* state : lowest) {
    mean += estimate_of(*state) / double(lowest.size());
    gain += state->screened.gain / double(lowest.size());
  }
  const double drift = earlier_estimate ? std::abs(mean - *earlier_estimate) : kFirstDrift * gain;
  for (std::size_t k = 0; k < ranked.size(); ++k) {
    ranked[k]->is_wanted = k < roots;
    ranked[k]->sets_the_bar = k + 1 == roots;
    ranked[k]->is_contender = k < roots || may_lie_below(*ranked[k], *lowest.back(), drift);
  }
  return mean;
}

bool follow_contenders(std::vector<Track>& tracks, std::size_t roots,
                       std::optional<int> lowest_multiplicity) {
  const Track::State* const last = state_at_the_bar(tracks);
  const double bar = last == nullptr ? HUGE_VAL : estimate_of(*last);
  const double fall_at_bar = last == nullptr ? 0 : fall_of(*last);
  const int highest_multiplicity = highest_wanted_multiplicity(tracks);
  for (Track& track : tracks)
    track.has_new_guards = lowest_multiplicity && track.size() < kSmallestFairTrack &&
                           !protect_lower_spins(track, *lowest_multiplicity, highest_multiplicity);
  bool has_guards = false;
  for (Track& track : tracks) {
    for (std::size_t k = 0; k < std::min(track.states.size(), track.weights.size()); ++k)
      track.weights[k] = track.states[k].is_contender ? std::max(track.weights[k], kLeastWeight) : 0;
    double deepest = fall_at_bar;
    for (const Track::State& state : track.states) deepest = std::max(deepest, fall_of(state));
    const std::size_t followed = track.weights.size();
    track.has_new_guards = !track.is_closed && track.size() < kLargestOpenTrack &&
                           followed < roots + kMostExtraGuards && track.states.size() == followed &&
                           (track.has_new_guards || track.states.back().solved.energy - 1.2 * deepest < bar);
    if (track.has_new_guards)
      track.weights.resize(std::min(2 * followed, roots + kMostExtraGuards), 1);
    else if (last != nullptr || track.states.size() == followed)
      keep_contenders(track);
    has_guards |= track.has_new_guards || last == nullptr ||
                  std::ranges::any_of(track.states, [](const Track::State& state) {
                    return state.is_contender && !state.is_wanted;
                  });
  }
  std::erase_if(tracks, [](const Track& track) { return track.weights.empty(); });
  return has_guards;
}

void balance(std::vector<Track>& tracks) {
  double mean = 0, count = 0;
  for (const Track& track : tracks)
    for (const Track::State& state : track.states)
      if (state.is_wanted) mean += std::log(state.screened.gain + 1e-30), ++count;
  for (Track& track : tracks)
    for (std::size_t k = 0; k < std::min(track.states.size(), track.weights.size()); ++k) {
      if (!track.states[k].is_contender) continue;
      const double lag =
          std::clamp((track.states[k].screened.gain + 1e-30) / std::exp(mean / count), 0.5, 2.0);
      track.weights[k] = std::clamp(track.weights[k] * lag * std::sqrt(lag), kLeastWeight, kMostWeight);
    }
}

void dismiss_guards(std::vector<Track>& tracks) {
  for (Track& track : tracks) {
    for (std::size_t k = 0; k < track.states.size(); ++k) {
      track.states[k].is_contender = track.states[k].is_wanted;
      // Earlier weights made up for the guards' pull on the space.
      track.weights[k] = track.states[k].is_wanted ? 1 : 0;
    }
    keep_contenders(track);
  }
  std::erase_if(tracks, [](const Track& track) { return track.weights.empty(); });
}

}  // namespace sigmaq
