#include "common/sigma/density_table.h"

#include <atomic>
#include <numeric>

#include "common/chemistry/folding.h"

namespace sigmaq {
namespace {

// Adds elements <bra| p† r† s q |ket> of one kind to all the places that they have in the dense matrices.
class Scatter {
 public:
  Scatter(int electrons, DensityMatrices& matrices) : electrons_(electrons), matrices_(matrices) {}

  void add(PairKind kind, std::array<int, 2> bra, std::array<int, 2> ket, double value) const {
    const auto [p, r] = bra;
    const auto [q, s] = ket;
    const std::size_t n = matrices_.orbitals;
    if (electrons_ == 1) {
      matrices_.one_body[kind == kBothAlpha ? kAlpha : kBeta][q * n + p] += value;
      return;
    }
    constexpr std::array kBlocks{kAlphaBeta, kBetaBeta, kAlphaAlpha};
    double* const block = matrices_.two_body[kBlocks[kind]].data();
    const auto at = [&](int i, int j, int k, int l) -> double& {
      return block[((i * n + j) * n + k) * n + l];
    };
    at(p, q, r, s) += value;
    if (kind == kOppositeSpins) return;
    at(r, s, p, q) += value;
    at(p, s, r, q) -= value;
    at(r, q, p, s) -= value;
  }

 private:
  int electrons_;
  DensityMatrices& matrices_;
};

void scatter_table(PairKind kind, const Transition& transition, const DensityLayout& layout,
                   const double* table, const Scatter& scatter) {
  const PairNumbers& pairs = layout.pairs(kind);
  const std::vector<DensityLayout::Row>& rows = layout.rows(kind);
  for (std::size_t bra = 0; bra < rows.size(); ++bra)
    for (std::size_t ket = rows[bra].kets.first; ket < rows[bra].kets.last; ++ket) {
      double value = table[rows[bra].offset + std::ptrdiff_t(ket)];
      if (transition.is_symmetric != 0) value += table[rows[ket].offset + std::ptrdiff_t(bra)];
      if (value == 0 || bra == ket) continue;
      const auto [p, r] = pairs.orbitals(bra);
      const auto [q, s] = pairs.orbitals(ket);
      scatter.add(kind, {p, r}, {q, s}, value);
      if (transition.flip == 0) continue;
      if (kind == kOppositeSpins) scatter.add(kind, {r, p}, {s, q}, transition.flip * value);
      if (kind == kBothBeta) scatter.add(kBothAlpha, {p, r}, {q, s}, transition.flip * value);
    }
}

// By spin and string: Σ bra × ket over its determinants.
std::array<std::vector<double>, 2> string_weights(const Space& part, const StatePair& states) {
  std::array weights{std::vector<double>(part.rows()), std::vector<double>(part.strings[kBeta]->size())};
  for (std::size_t row = 0, d = 0; row < part.rows(); ++row) {
    double sum = 0;
    for (const std::uint32_t beta : part.betas(row)) {
      const double weight = states.bra[d] * states.ket[d];
      sum += weight, weights[kBeta][beta] += weight, ++d;
    }
    weights[kAlpha][row] = sum;
  }
  return weights;
}

void scatter_same_spin_diagonal(const Space& part, int electrons, Spin spin,
                                const std::vector<double>& weights, const Scatter& scatter) {
  const int n = part.orbitals();
  const std::size_t stride = electrons == 1 ? 0 : n;
  std::vector<double> sums(electrons == 1 ? n : n * stride);
  std::vector<int> below;
  for (std::uint32_t id = 0; id < weights.size(); ++id) {
    if (weights[id] == 0) continue;
    below.clear();
    for_each_orbital(part.string(spin, id), [&](int p) {
      if (electrons == 1) return void(sums[p] += weights[id]);
      for (const int r : below) sums[p * stride + r] += weights[id];
      below.push_back(p);
    });
  }
  for (int p = 0; p < n; ++p)
    for (int r = electrons == 1 ? p : 0; r < (electrons == 1 ? p + 1 : p); ++r)
      scatter.add(spin == kAlpha ? kBothAlpha : kBothBeta, {p, r}, {p, r}, sums[p * stride + r]);
}

void scatter_opposite_spin_diagonal(const Space& part, const StatePair& states, const Scatter& scatter) {
  const int n = part.orbitals();
  const auto runs = part.split_rows({0, part.rows()},
                                    std::max<std::size_t>(part.size() / omp_get_max_threads() + 1, 1 << 14));
  std::vector sums(runs.size(), std::vector<double>(std::size_t(n) * n));
  parallel_for(runs.size(), [&](std::size_t run) {
    std::vector<double> of_row(n);
    for (auto row = std::uint32_t(runs[run].first); row < runs[run].last; ++row) {
      if (part.betas(row).empty()) continue;
      std::ranges::fill(of_row, 0.0);
      std::size_t d = part.row_start[row];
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
  for (const std::vector<double>& of_run : sums)
    for (int p = 0; p < n; ++p)
      for (int r = 0; r < n; ++r) scatter.add(kOppositeSpins, {p, r}, {p, r}, of_run[p * n + r]);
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

void unpack_densities(const Space& space, int electrons, const StatePair& states, const DensityLayout& layout,
                      const double* table, DensityMatrices& matrices) {
  const std::size_t n = matrices.orbitals = space.orbitals();
  if (electrons == 1) matrices.one_body.fill(std::vector<double>(n * n));
  if (electrons == 2)
    parallel_for(matrices.two_body.size(),
                 [&](std::size_t pair) { matrices.two_body[pair].assign(n * n * n * n, 0.0); });
  const Scatter scatter(electrons, matrices);
  parallel_for(kPairKinds.size(), [&](std::size_t kind) {
    scatter_table(PairKind(kind), states.transition, layout, table, scatter);
  });

  matrices.overlap = 0;
  if (states.transition.bra_label != states.transition.ket_label) return;
  const Space part = space.sector_of({states.transition.bra_label, 0});
  const auto weights = string_weights(part, states);
  matrices.overlap = std::accumulate(weights[kAlpha].begin(), weights[kAlpha].end(), 0.0);
  for (const Spin spin : {kAlpha, kBeta})
    scatter_same_spin_diagonal(part, electrons, spin, weights[spin], scatter);
  if (electrons == 2) scatter_opposite_spin_diagonal(part, states, scatter);
}

}  // namespace sigmaq
