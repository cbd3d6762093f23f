#include "master/solver/state_vectors.h"

#include <cmath>
#include <numeric>

#include "common/chemistry/folding.h"

namespace sigmaq {

std::vector<Vector> project_states(const WaveFunction& wave_function, const Space& part) {
  const DeterminantList& list = wave_function.determinants;
  std::vector<Vector> vectors(wave_function.states.size(),
                              Vector(wave_function.states.empty() ? 0 : part.size(), 0.0));
  for (std::size_t d = 0; d < list.size() && !vectors.empty(); ++d) {
    Determinant determinant{part.strings[kAlpha]->find(list.alpha[d]),
                            part.strings[kBeta]->find(list.beta[d])};
    if (determinant.alpha == kNoString || determinant.beta == kNoString) continue;
    double weight = weight_in_sector(part, determinant);
    if (part.sector.flip != 0 && determinant.beta > determinant.alpha) {
      std::swap(determinant.alpha, determinant.beta);
      weight *= part.sector.flip;
    }
    if (const auto function = part.find(determinant))
      for (std::size_t k = 0; k < vectors.size(); ++k)
        vectors[k][*function] += weight * wave_function.states[k].coefficients[d];
  }
  const auto squares = [](const auto& x) { return std::inner_product(x.begin(), x.end(), x.begin(), 0.0); };
  std::vector<Vector> kept;
  for (std::size_t k = 0; k < vectors.size(); ++k)
    if (squares(vectors[k]) > 0.01 * squares(wave_function.states[k].coefficients))
      kept.push_back(std::move(vectors[k]));
  return kept;
}

WaveFunction leading_determinants(const Space& unfolded, std::span<const double> x, std::size_t count) {
  constexpr double kTie = 1e-9;
  std::vector<std::size_t> leading;
  double bound = kTie;
  for (std::size_t d = 0; d < x.size(); ++d) {
    if (std::abs(x[d]) <= bound) continue;
    leading.insert(
        std::ranges::find_if(leading,
                             [&](std::size_t other) { return std::abs(x[other]) + kTie < std::abs(x[d]); }),
        d);
    if (leading.size() > count) leading.pop_back();
    if (leading.size() == count) bound = std::abs(x[leading.back()]) + kTie;
  }
  WaveFunction result{{StringList(unfolded.orbitals()), StringList(unfolded.orbitals())}, {{}}};
  for (const std::size_t d : leading) {
    result.determinants.alpha.push_back(unfolded.string(kAlpha, unfolded.at(d).alpha));
    result.determinants.beta.push_back(unfolded.string(kBeta, unfolded.at(d).beta));
    result.states[0].coefficients.push_back(x[d]);
  }
  return result;
}

WaveFunction assemble_wave_function(const Space& space, const std::vector<int>& labels,
                                    std::vector<LabelledVector> states) {
  WaveFunction result{{StringList(space.orbitals()), StringList(space.orbitals())}, {}};
  for (const LabelledVector& state : states) result.states.push_back({state.energy, {}});
  for (const int label : labels) {
    const std::size_t first = result.determinants.size();
    space.sector_of({label, 0}).append_to(result.determinants);
    for (std::size_t k = 0; k < states.size(); ++k) {
      result.states[k].coefficients.resize(result.determinants.size());
      if (states[k].label == label)
        std::ranges::copy(std::exchange(states[k].x, {}),
                          result.states[k].coefficients.begin() + std::ptrdiff_t(first));
    }
  }
  return result;
}

}  // namespace sigmaq
