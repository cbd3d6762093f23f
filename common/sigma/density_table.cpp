#include "common/sigma/density_table.h"

#include <atomic>
#include <numeric>

#include "common/chemistry/folding.h"

namespace sigmaq {
namespace {

// By spin and string: Σ bra × ket over its determinants.
std::array<std::vector<double>, 2> string_weights(const Space& part, const StatePair& states) {
  std::array weights{std::vector<double>(part.rows()), std::vector<double>(part.strings[kBeta]->size())};
  const Interval rows = states.bra_rows.within({0, part.rows()});
  for (std::size_t row = rows.first, d = 0; row < rows.last; ++row) {
    double sum = 0;
    for (const std::uint32_t beta : part.betas(row)) {
      const double weight = states.bra[d] * states.ket[d];
      sum += weight, weights[kBeta][beta] += weight, ++d;
    }
    weights[kAlpha][row] = sum;
  }
  return weights;
}

// [p, r] for p > r, or [p, p] for one electron.
std::vector<double> same_spin_diagonal(const Space& part, int electrons, Spin spin,
                                       const std::vector<double>& weights) {
  const int n = part.orbitals();
  std::vector<double> sums(std::size_t(n) * n);
  std::vector<int> below;
  for (std::uint32_t id = 0; id < weights.size(); ++id) {
    if (weights[id] == 0) continue;
    below.clear();
    for_each_orbital(part.string(spin, id), [&](int p) {
      if (electrons == 1) return void(sums[p * n + p] += weights[id]);
      for (const int r : below) sums[p * n + r] += weights[id];
      below.push_back(p);
    });
  }
  return sums;
}

std::vector<double> opposite_spin_diagonal(const Space& part, const StatePair& states) {
  const int n = part.orbitals();
  const Interval rows = states.bra_rows.within({0, part.rows()});
  const auto runs =
      part.split_rows(rows, std::max<std::size_t>(states.bra.size() / omp_get_max_threads() + 1, 1 << 14));
  std::vector sums(runs.size(), std::vector<double>(std::size_t(n) * n));
  parallel_for(runs.size(), [&](std::size_t run) {
    std::vector<double> of_row(n);
    for (auto row = std::uint32_t(runs[run].first); row < runs[run].last; ++row) {
      if (part.betas(row).empty()) continue;
      std::ranges::fill(of_row, 0.0);
      std::size_t d = part.row_start[row] - part.row_start[rows.first];
      for (const std::uint32_t beta : part.betas(row)) {
        const double weight = states.bra[d] * states.ket[d];
        for_each_orbital(part.string(kBeta, beta), [&](int r) { of_row[r] += weight; });
        ++d;
      }
      for_each_orbital(part.string(kAlpha, row), [&](int p) {
        for (int r = 0; r < n; ++r) sums[run][p * n + r] += of_row[r];
      });
    }
  });
  std::vector<double> total(std::size_t(n) * n);
  for (const std::vector<double>& of_run : sums)
    std::ranges::transform(total, of_run, total.begin(), std::plus());
  return total;
}

}  // namespace

int flip_of(const Space& space, int label, std::span<const double> x) {
  if (!space.is_flip_closed) return 0;
  const Space unfolded = space.sector_of({label, 0});
  std::atomic<bool> is_even = true;
  std::atomic<bool> is_odd = true;
  const auto compare = [&](std::size_t, const auto& terms) {
    const double own = x[terms.front().place];
    const double mirrored = x[terms.back().place];
    if (is_even && own != mirrored) is_even = false;
    if (is_odd && own != -mirrored) is_odd = false;
  };
  for_each_function(space.sector_of({label, 1}), unfolded, unfolded.row_start, {0, space.rows()}, compare);
  return is_even ? 1 : -int(is_odd);
}

DensityLayout::DensityLayout(const Space& space, int electrons, const Transition& transition)
    : pairs_(number_pairs(space, electrons)) {
  for (const PairKind kind : kPairKinds) {
    if (kind == kBothAlpha && transition.flip != 0) continue;
    const std::vector<Interval>& by_label = pairs_[kind]->by_label();
    for (std::size_t label = 0; label < by_label.size(); ++label) {
      const Interval kets = by_label[label ^ transition.bra_label ^ transition.ket_label];
      for (std::size_t row = 0; row < by_label[label].size(); ++row, size_ += kets.size())
        rows_[kind].push_back({std::ptrdiff_t(size_) - std::ptrdiff_t(kets.first), kets});
    }
  }
}

DensityTable::DensityTable(const Space& space, int electrons, const StatePair& states, DensityLayout layout,
                           Vector sums)
    : orbitals_(space.orbitals()),
      flip_(states.transition.flip),
      layout_(std::move(layout)),
      values_(std::move(sums)) {
  const Transition& transition = states.transition;
  if (transition.bra_label != transition.ket_label) return;
  if (transition.is_symmetric != 0)
    for (const PairKind kind : kPairKinds) add_transpose(kind);
  const Space part = space.sector_of({transition.bra_label, 0});
  const auto weights = string_weights(part, states);
  overlap_ = std::accumulate(weights[kAlpha].begin(), weights[kAlpha].end(), 0.0);
  set_diagonal(kBothBeta, same_spin_diagonal(part, electrons, kBeta, weights[kBeta]), 1);
  if (flip_ == 0) set_diagonal(kBothAlpha, same_spin_diagonal(part, electrons, kAlpha, weights[kAlpha]), 1);
  // With a flip, the mirror image brings the other half.
  if (electrons == 2)
    set_diagonal(kOppositeSpins, opposite_spin_diagonal(part, states), flip_ == 0 ? 1 : 0.5);
}

// In bands of eight rows, which use whole cache lines of the columns and never span two labels.
void DensityTable::add_transpose(PairKind kind) {
  constexpr std::size_t kBand = 8;
  const std::vector<DensityLayout::Row>& rows = layout_.rows(kind);
  parallel_for(rows.size() / kBand, [&](std::size_t band) {
    const std::size_t first = band * kBand;
    for (std::size_t ket = rows[first].kets.first; ket < first + kBand; ++ket)
      for (std::size_t bra = std::max(first, ket + 1); bra < first + kBand; ++bra)
        values_[rows[ket].offset + bra] = values_[rows[bra].offset + ket] += values_[rows[ket].offset + bra];
  });
}

void DensityTable::set_diagonal(PairKind kind, const std::vector<double>& sums, double factor) {
  const std::vector<DensityLayout::Row>& rows = layout_.rows(kind);
  for (std::size_t pair = 0; pair < rows.size(); ++pair)
    if (const auto [p, r] = layout_.pairs(kind).orbitals(pair); p >= 0)
      values_[rows[pair].offset + pair] = factor * sums[p * orbitals_ + r];
}

std::vector<double> DensityTable::one_body(Spin spin) const {
  std::vector<double> matrix(std::size_t(orbitals_) * orbitals_);
  const auto [kind, factor] = part_of(spin);
  for (int p = 0; p < orbitals_; ++p)
    for_each_in_row(kind, {p, p}, factor,
                    [&](int q, int, double value) { matrix[q * orbitals_ + p] += value; });
  return matrix;
}

DensityMatrices DensityTable::one_body_matrices() const {
  return {orbitals_, overlap_, {one_body(kAlpha), one_body(kBeta)}, {}};
}

void DensityTable::add_slab(SpinsOfPair spins, std::size_t p, std::span<double> slab) const {
  const std::size_t n = orbitals_;
  for_each(spins, int(p), [&](int q, int r, int s, double term) { slab[(q * n + r) * n + s] += term; });
}

}  // namespace sigmaq
