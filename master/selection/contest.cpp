#include "master/selection/contest.h"

#include <cmath>
#include <map>

namespace sigmaq {
namespace {

constexpr double kDegenerate = 1e-7;
constexpr std::size_t kMostExtraGuards = 14;
// Beyond this size a space suits the states that it was grown for, and a new guard would show nothing.
constexpr std::size_t kLargestOpenTrack = 5000;

// Renormalised, because plain second order overshoots in a small space.
double fall_of(const Track::State& state) { return state.screened.gain / (1 + state.screened.norm); }
double estimate_of(const Track::State& state) { return state.solved.energy - fall_of(state); }

// Two states' estimates err alike as far as their corrections are alike.
bool may_lie_below(const Track::State& state, const Track::State& other) {
  const double own = state.screened.gain, others = other.screened.gain;
  return estimate_of(state) - 0.25 * std::min(own, others) - 0.6 * std::abs(own - others) <
         estimate_of(other) - kDegenerate;
}

const Track::State* last_wanted(const std::vector<Track>& tracks, std::size_t roots) {
  const Track::State* last = nullptr;
  std::size_t count = 0;
  for (const Track& track : tracks)
    for (const Track::State& state : track.states) {
      count += state.is_wanted ? 1 : 0;
      if (state.is_wanted && (last == nullptr || estimate_of(state) > estimate_of(*last))) last = &state;
    }
  return count < roots ? nullptr : last;
}

void balance(std::vector<Track>& tracks) {
  double mean = 0, count = 0;
  for (const Track& track : tracks)
    for (const Track::State& state : track.states)
      if (state.is_wanted) mean += std::log(state.screened.gain + 1e-30), ++count;
  for (Track& track : tracks)
    for (std::size_t k = 0; k < std::min(track.states.size(), track.weights.size()); ++k) {
      const double lag =
          std::clamp((track.states[k].screened.gain + 1e-30) / std::exp(mean / count), 0.5, 2.0);
      track.weights[k] =
          track.states[k].is_contender ? std::clamp(track.weights[k] * lag * std::sqrt(lag), 0.02, 50.0) : 0;
    }
}

void keep_contenders(Track& track) {
  while (!track.states.empty() && !track.states.back().is_contender) track.states.pop_back();
  track.weights.resize(track.states.size());
  track.wave_function.states.resize(track.states.size());
  track.is_closed = true;
}

}  // namespace

void judge_states(std::vector<Track>& tracks, std::size_t roots) {
  std::vector<std::pair<Track::State*, int>> ranked;
  for (Track& track : tracks)
    for (Track::State& state : track.states) ranked.emplace_back(&state, track.family);
  std::ranges::stable_sort(ranked, {}, [](const auto& entry) { return estimate_of(*entry.first); });
  // Another family counts only if its lowest state is not above family 0's.
  const auto first_of_zero = std::ranges::find(ranked, 0, &std::pair<Track::State*, int>::second);
  std::map<int, bool> counts, may_count;
  for (const auto& [state, family] : ranked) {
    const bool is_free = family == 0 || first_of_zero == ranked.end();
    counts[family] |= is_free || estimate_of(*state) <= estimate_of(*first_of_zero->first) + kDegenerate;
    may_count[family] |= counts[family] || may_lie_below(*state, *first_of_zero->first);
  }
  for (std::size_t wanted = 0; const auto& [state, family] : ranked)
    state->is_wanted = counts[family] && wanted++ < roots;
  const Track::State* const last = last_wanted(tracks, roots);
  for (const auto& [state, family] : ranked)
    state->is_contender =
        state->is_wanted || (may_count[family] && (last == nullptr || may_lie_below(*state, *last)));
}

bool follow_contenders(std::vector<Track>& tracks, std::size_t roots) {
  const Track::State* const last = last_wanted(tracks, roots);
  const double bar = last == nullptr ? HUGE_VAL : estimate_of(*last);
  const double fall_at_bar = last == nullptr ? 0 : fall_of(*last);
  balance(tracks);
  bool has_guards = false;
  for (Track& track : tracks) {
    double deepest = fall_at_bar;
    for (const Track::State& state : track.states) deepest = std::max(deepest, fall_of(state));
    const std::size_t followed = track.weights.size();
    track.has_new_guards = !track.is_closed && track.size() < kLargestOpenTrack &&
                           followed < roots + kMostExtraGuards && track.states.size() == followed &&
                           track.states.back().solved.energy - 1.2 * deepest < bar;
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

void dismiss_guards(std::vector<Track>& tracks) {
  for (Track& track : tracks) {
    for (std::size_t k = 0; k < track.states.size(); ++k) {
      track.states[k].is_contender = track.states[k].is_wanted;
      if (!track.states[k].is_wanted) track.weights[k] = 0;
    }
    keep_contenders(track);
  }
  std::erase_if(tracks, [](const Track& track) { return track.weights.empty(); });
}

}  // namespace sigmaq
