#include <numeric>

#include "common/chemistry/space_builders.h"
#include "common/support/errors.h"
#include "common/support/parallel.h"
#include "master/density/density_calculator.h"

namespace sigmaq {
namespace {

// The product of the list's strings, if the list fills a good part of it. Zeros for the rest cost less than
// pair groups would.
Space space_holding(const DeterminantList& determinants, const Symmetry& symmetry) {
  if (determinants.size() == 0) throw InputError("the wave function has no determinants");
  if (determinants.alpha.orbitals() != std::ssize(symmetry.labels))
    throw InputError("the wave function has {} orbitals, but its symmetry has {}",
                     determinants.alpha.orbitals(), symmetry.labels.size());
  Space list = list_space(determinants, symmetry);
  if (list.is_product) return list;
  std::vector<bool> has_beta(list.strings[kBeta]->size());
  for (const std::uint32_t beta : *list.beta_ids) has_beta[beta] = true;
  std::array used{StringList(list.orbitals()), StringList(list.orbitals())};
  std::array counts{std::vector<double>(symmetry.label_count()), std::vector<double>(symmetry.label_count())};
  for (const Spin spin : {kAlpha, kBeta})
    for (std::uint32_t id = 0; id < list.strings[spin]->size(); ++id)
      if (spin == kAlpha ? !list.betas(id).empty() : bool(has_beta[id]))
        used[spin].push_back(list.string(spin, id)), ++counts[spin][list.strings[spin]->label(id)];
  const std::vector<double> listed = count_determinants(list).determinants;
  double filled_out = 0;
  for (std::size_t label = 0; label < listed.size(); ++label)
    for (std::size_t alpha = 0; alpha < listed.size() && listed[label] != 0; ++alpha)
      filled_out += counts[kAlpha][alpha] * counts[kBeta][alpha ^ label];
  return filled_out <= 2 * double(list.size()) ? product_space(used[kAlpha], used[kBeta], symmetry) : list;
}

// Calls visit(index in the list, label, place in that label's sector), on all threads.
template <class Visit>
void locate_all(const DeterminantList& list, const Space& space, const std::vector<Space>& sectors,
                const Visit& visit) {
  parallel_runs(list.size(), 1 << 14, [&](std::size_t first, std::size_t last) {
    std::uint32_t row = kNoString;
    int label = 0;
    std::size_t place = 0;
    for (std::size_t d = first; d < last; ++d) {
      // A solver's list is in order, so the next place is nearly always the right one.
      const bool is_same_row = d != first && std::ranges::equal(list.alpha[d], list.alpha[d - 1]);
      if (!is_same_row) row = space.strings[kAlpha]->find(list.alpha[d]);
      if (!is_same_row || ++place >= sectors[label].betas(row).size() ||
          !std::ranges::equal(list.beta[d], space.string(kBeta, sectors[label].betas(row)[place]))) {
        const std::uint32_t beta = space.strings[kBeta]->find(list.beta[d]);
        label = space.strings[kAlpha]->label(row) ^ space.strings[kBeta]->label(beta);
        place = sectors[label].place_in_row(row, beta);
      }
      visit(d, label, sectors[label].row_start[row] + place);
    }
  });
}

}  // namespace

WaveFunctionDensities::WaveFunctionDensities(const WaveFunction& wave_function, const Symmetry& symmetry,
                                             const Workplace& workplace,
                                             std::shared_ptr<const ListIndex> index)
    : WaveFunctionDensities(wave_function, space_holding(wave_function.determinants, symmetry), workplace,
                            std::move(index)) {}

WaveFunctionDensities::WaveFunctionDensities(const WaveFunction& wave_function, Space holder,
                                             const Workplace& workplace,
                                             std::shared_ptr<const ListIndex> index)
    : calculator_(std::move(holder), workplace, std::move(index)) {
  const DeterminantList& list = wave_function.determinants;
  const Space& space = calculator_.space();
  const std::vector<double> sizes = count_determinants(space).determinants;
  std::vector<Space> sectors(sizes.size());
  for (int label = 0; label < std::ssize(sizes); ++label)
    if (sizes[label] != 0) sectors[label] = space.sector_of({label, 0});
  LargeVector<std::uint64_t> places(list.size());  // shifted, above the label
  locate_all(list, space, sectors, [&](std::size_t d, int label, std::size_t place) {
    places[d] = place << kMostLabelBits | label;
  });

  for (const WaveFunction::State& state : wave_function.states) {
    if (state.coefficients.size() != list.size())
      throw InputError("a state has {} coefficients, but there are {} determinants",
                       state.coefficients.size(), list.size());
    std::vector<Vector> by_label(sizes.size());
    for (std::size_t d = 0; d < list.size(); ++d) {
      if (state.coefficients[d] == 0) continue;
      const std::size_t label = places[d] & ((1 << kMostLabelBits) - 1);
      if (by_label[label].empty()) by_label[label].assign(sectors[label].size(), 0.0);
      by_label[label][places[d] >> kMostLabelBits] += state.coefficients[d];
    }
    std::vector<Part>& parts = states_.emplace_back();
    for (int label = 0; label < std::ssize(sizes); ++label)
      if (!by_label[label].empty()) parts.push_back({label, std::move(by_label[label])});
    if (!parts.empty()) continue;
    const int any_label = int(places.front() & ((1 << kMostLabelBits) - 1));
    parts.push_back({any_label, {}});
    parts.back().x.assign(sectors[any_label].size(), 0.0);
  }
}

void WaveFunctionDensities::for_each_term(std::size_t bra, std::size_t ket, int order,
                                          const std::function<void(PackedDensities)>& visit) {
  if (std::max(bra, ket) >= states_.size())
    throw InputError("state {} was asked for, but the wave function has {}", std::max(bra, ket) + 1,
                     states_.size());
  for (const Part& left : states_[bra])
    for (const Part& right : states_[ket])
      visit(calculator_.packed({left.label, left.x}, {right.label, right.x}, order));
}

PackedDensities WaveFunctionDensities::packed(std::size_t bra, std::size_t ket, int order) {
  PackedDensities sum;
  for_each_term(bra, ket, order, [&](PackedDensities term) {
    sum.one_particle.add(term.one_particle);
    for (DensityTable& table : term.tables) sum.tables.push_back(std::move(table));
  });
  return sum;
}

// States of many labels have a table for each two, so those are spread out one by one.
DensityMatrices WaveFunctionDensities::between(std::size_t bra, std::size_t ket, int order) {
  calculator_.require_dense_fit(order);
  DensityMatrices sum;
  for_each_term(bra, ket, order, [&](const PackedDensities& term) {
    if (sum.one_body[kAlpha].empty())
      sum = term.dense();
    else
      sum.add(term.dense());
  });
  return sum;
}

DensityMatrices WaveFunctionDensities::average(int order, std::span<const double> weights) {
  if (states_.empty()) throw InputError("the wave function has no coefficients");
  if (!weights.empty() && weights.size() != states_.size())
    throw InputError("there are {} weights for {} states", weights.size(), states_.size());
  DensityMatrices sum;
  for (std::size_t k = 0; k < states_.size(); ++k)
    sum.add(between(k, k, order), weights.empty() ? 1 / double(states_.size()) : weights[k]);
  return sum;
}

}  // namespace sigmaq
