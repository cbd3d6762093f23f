#include "master/selection/irrep_space.h"

#include <cmath>
#include <map>

namespace sigmaq {

int multiplicity_of(const Solution::State& state) {
  const auto& s2 = state.spin_squared;
  return s2 ? int(std::lround(std::sqrt(1 + 4 * std::abs(*s2)))) : 0;
}

std::size_t total_size(const std::vector<IrrepSpace>& irrep_spaces) {
  std::size_t size = 0;
  for (const IrrepSpace& irrep_space : irrep_spaces) size += irrep_space.size();
  return size;
}

std::vector<std::pair<IrrepSpace*, std::size_t>> wanted_states(std::vector<IrrepSpace>& irrep_spaces) {
  std::vector<std::pair<IrrepSpace*, std::size_t>> wanted;
  for (IrrepSpace& irrep_space : irrep_spaces)
    for (std::size_t k = 0; k < irrep_space.states.size(); ++k)
      if (irrep_space.states[k].is_wanted) wanted.emplace_back(&irrep_space, k);
  std::ranges::stable_sort(wanted, {},
                           [](const auto& at) { return at.first->states[at.second].solved.energy; });
  return wanted;
}

WaveFunction take_wanted_states(std::vector<IrrepSpace>& irrep_spaces) {
  const StringList none(irrep_spaces.front().wave_function.determinants.alpha.orbitals());
  WaveFunction all{{none, none}, {}};
  std::map<const IrrepSpace*, std::size_t> first;
  for (IrrepSpace& irrep_space : irrep_spaces) {
    if (!irrep_space.is_wanted()) continue;
    first[&irrep_space] = all.determinants.size();
    all.determinants.append(std::exchange(irrep_space.wave_function.determinants, {}));
  }
  for (const auto& [irrep_space, k] : wanted_states(irrep_spaces)) {
    std::vector<double>& coefficients =
        all.states.emplace_back(std::move(irrep_space->wave_function.states[k])).coefficients;
    coefficients.insert(coefficients.begin(), first[irrep_space], 0.0);
    coefficients.resize(all.determinants.size());
  }
  return all;
}

}  // namespace sigmaq
