#include "master/solver/state_vectors.h"

#include <cmath>
#include <numeric>

#include "common/chemistry/folding.h"

namespace sigmaq {

double dot(std::span<const double> x, std::span<const double> y) {
  return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
}

Guess::Guess(const WaveFunction& wave_function, const Space& space)
    : wave_function_(wave_function),
      determinants_(wave_function.determinants.size()),
      by_label_(space.symmetry.label_count()) {
  const DeterminantList& list = wave_function.determinants;
  parallel_runs(list.size(), 1 << 14, [&](std::size_t first, std::size_t last) {
    for (std::size_t d = first; d < last; ++d)
      determinants_[d] = {space.strings[kAlpha]->find(list.alpha[d]),
                          space.strings[kBeta]->find(list.beta[d])};
  });
  for (std::size_t d = 0; d < list.size(); ++d)
    if (const auto [alpha, beta] = determinants_[d]; alpha != kNoString && beta != kNoString)
      by_label_[space.strings[kAlpha]->label(alpha) ^ space.strings[kBeta]->label(beta)].push_back(d);
}

std::vector<Vector> Guess::project_on(const Space& part) const {
  const std::vector<std::size_t>& own = by_label_[part.sector.label];
  if (own.empty()) return {};
  const auto& states = wave_function_.states;
  std::vector<Vector> vectors(states.size());
  for (Vector& vector : vectors) vector.assign(part.size(), 0.0);
  // A function and its mirror image add to one place, so they take turns.
  for (const bool mirrors : {false, true})
    parallel_runs(own.size(), 1 << 14, [&](std::size_t first, std::size_t last) {
      for (const std::size_t d : std::span(own).subspan(first, last - first)) {
        const auto [alpha, beta] = determinants_[d];
        if (mirrors != (part.sector.flip != 0 && beta > alpha)) continue;
        const double weight = weight_in_sector(part, {alpha, beta}) * (mirrors ? part.sector.flip : 1);
        if (const auto function = part.find(mirrors ? Determinant{beta, alpha} : Determinant{alpha, beta}))
          for (std::size_t k = 0; k < states.size(); ++k)
            vectors[k][*function] += weight * states[k].coefficients[d];
      }
    });
  std::vector<Vector> kept;
  for (std::size_t k = 0; k < vectors.size(); ++k)
    if (dot(vectors[k], vectors[k]) > 0.01 * dot(states[k].coefficients, states[k].coefficients))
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

void fill_out(WaveFunction& wave_function, const Space& space, const std::vector<int>& labels) {
  DeterminantList& list = wave_function.determinants;
  std::vector<bool> is_present(space.size());
  for (std::size_t d = 0; d < list.size(); ++d)
    if (const auto place = space.find(list.alpha[d], list.beta[d])) is_present[*place] = true;
  for (std::uint32_t row = 0; row < space.rows(); ++row) {
    std::size_t place = space.row_start[row];
    for (const std::uint32_t beta : space.betas(row)) {
      if (is_present[place++] || std::ranges::count(labels, space.strings[kAlpha]->label(row) ^
                                                                space.strings[kBeta]->label(beta)) == 0)
        continue;
      list.alpha.push_back(space.string(kAlpha, row));
      list.beta.push_back(space.string(kBeta, beta));
    }
  }
  for (auto& state : wave_function.states) state.coefficients.resize(list.size());
}

}  // namespace sigmaq
