#include "master/selection/irrep_space.h"

#include <cmath>
#include <map>
#include <set>

#include "master/solver/state_vectors.h"

namespace sigmaq {

std::vector<std::size_t> IrrepSpace::states_with_a_say() const {
  std::vector<std::size_t> found;
  for (std::size_t k = 0; k < std::min(weights.size(), wave_function.states.size()); ++k)
    if (weights[k] > 0) found.push_back(k);
  return found;
}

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

std::vector<IrrepSpace*> wanted_spaces(std::vector<IrrepSpace>& irrep_spaces) {
  std::vector<IrrepSpace*> wanted;
  for (IrrepSpace& irrep_space : irrep_spaces)
    if (irrep_space.is_wanted()) wanted.push_back(&irrep_space);
  return wanted;
}

WaveFunction take_wanted_states(std::vector<IrrepSpace>& irrep_spaces, const Symmetry& symmetry) {
  const StringList none(irrep_spaces.front().wave_function.determinants.alpha.orbitals());
  WaveFunction all{{none, none}, {}};
  std::map<const IrrepSpace*, std::size_t> first;
  std::set<int> labels;
  for (IrrepSpace* irrep_space : wanted_spaces(irrep_spaces)) {
    first[irrep_space] = all.determinants.size();
    labels.insert(irrep_space->label);
    DeterminantList own = std::exchange(irrep_space->wave_function.determinants, {});
    if (all.determinants.size() == 0)
      all.determinants = std::move(own);
    else
      all.determinants.append(own);
  }
  for (const auto& [irrep_space, k] : wanted_states(irrep_spaces)) {
    std::vector<double>& coefficients =
        all.states.emplace_back(std::move(irrep_space->wave_function.states[k])).coefficients;
    coefficients.insert(coefficients.begin(), first[irrep_space], 0.0);
    coefficients.resize(all.determinants.size());
  }
  if (labels.size() == first.size()) return all;
  // Spaces of one label and different multiplicities share determinants.
  const Space each_once = list_space(all.determinants, symmetry);
  const auto wanted = wanted_states(irrep_spaces);
  return assemble_wave_function(each_once, {labels.begin(), labels.end()}, wanted.size(), [&](std::size_t k) {
    const int label = wanted[k].first->label;
    const Space part = each_once.sector_of({label, 0});
    LabelledVector state{label, all.states[k].energy, Vector(part.size(), 0.0)};
    for (std::size_t d = 0; d < all.determinants.size(); ++d)
      if (const double coefficient = all.states[k].coefficients[d]; coefficient != 0)
        state.x[part.find(all.determinants.alpha[d], all.determinants.beta[d]).value()] = coefficient;
    return state;
  });
}

ScoredList weighted_determinants(const IrrepSpace& irrep_space) {
  ScoredList scored{irrep_space.wave_function.determinants, std::vector<float>(irrep_space.size())};
  for (const std::size_t k : irrep_space.states_with_a_say())
    for (std::size_t d = 0; const double coefficient : irrep_space.wave_function.states[k].coefficients)
      scored.scores[d++] += float(coefficient * coefficient);
  return scored;
}

}  // namespace sigmaq
