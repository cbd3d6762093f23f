#include "master/selection/track.h"

#include <cmath>
#include <map>

namespace sigmaq {

int multiplicity_of(const Solution::State& state) {
  const auto& s2 = state.spin_squared;
  return s2 ? int(std::lround(std::sqrt(1 + 4 * std::abs(*s2)))) : 0;
}

std::size_t total_size(const std::vector<Track>& tracks) {
  std::size_t size = 0;
  for (const Track& track : tracks) size += track.size();
  return size;
}

std::vector<std::pair<Track*, std::size_t>> wanted_states(std::vector<Track>& tracks) {
  std::vector<std::pair<Track*, std::size_t>> wanted;
  for (Track& track : tracks)
    for (std::size_t k = 0; k < track.states.size(); ++k)
      if (track.states[k].is_wanted) wanted.emplace_back(&track, k);
  std::ranges::stable_sort(wanted, {},
                           [](const auto& at) { return at.first->states[at.second].solved.energy; });
  return wanted;
}

WaveFunction take_wanted_states(std::vector<Track>& tracks) {
  const StringList none(tracks.front().wave_function.determinants.alpha.orbitals());
  WaveFunction all{{none, none}, {}};
  std::map<const Track*, std::size_t> first;
  for (Track& track : tracks) {
    if (!track.is_wanted()) continue;
    first[&track] = all.determinants.size();
    all.determinants.append(std::exchange(track.wave_function.determinants, {}));
  }
  for (const auto& [track, k] : wanted_states(tracks)) {
    std::vector<double>& coefficients =
        all.states.emplace_back(std::move(track->wave_function.states[k])).coefficients;
    coefficients.insert(coefficients.begin(), first[track], 0.0);
    coefficients.resize(all.determinants.size());
  }
  return all;
}

}  // namespace sigmaq
