#include "common/chemistry/density_matrices.h"

namespace sigmaq {
namespace {

std::size_t place_of(std::size_t orbitals, int p, int q, int r, int s) {
  return ((p * orbitals + q) * orbitals + r) * orbitals + s;
}

void add_scaled(std::vector<double>& sum, const std::vector<double>& term, double weight) {
  if (sum.empty()) sum.resize(term.size());
  for (std::size_t i = 0; i < term.size(); ++i) sum[i] += weight * term[i];
}

// The terms in which at least one electron is frozen: Wick's theorem, with the frozen orbitals as the vacuum.
void add_frozen_terms(const DensityMatrices& matrices, const ActiveSpace& orbitals, SpinPair pair,
                      std::vector<double>& block) {
  const auto add = [&](int p, int q, int r, int s, double value) {
    block[place_of(orbitals.all_orbitals, p, q, r, s)] += value;
    if (pair != kAlphaBeta) block[place_of(orbitals.all_orbitals, p, s, r, q)] -= value;
  };
  const int n = matrices.orbitals;
  const auto [first, second] = kSpinsOfPair[pair];
  for (const int c : orbitals.frozen) {
    for (const int d : orbitals.frozen) add(c, c, d, d, matrices.overlap);
    for (int p = 0; p < n; ++p)
      for (int q = 0; q < n; ++q) {
        add(orbitals.active[p], orbitals.active[q], c, c, matrices.one_body[first][q * n + p]);
        add(c, c, orbitals.active[p], orbitals.active[q], matrices.one_body[second][q * n + p]);
      }
  }
}

}  // namespace

std::vector<double> DensityMatrices::one_body_total() const {
  std::vector<double> total = one_body[kAlpha];
  add_scaled(total, one_body[kBeta], 1);
  return total;
}

void DensityMatrices::add_slab(SpinsOfPair spins, std::size_t p, std::span<double> slab) const {
  const std::size_t n = orbitals;
  const bool is_exchanged = spins == SpinsOfPair{kBeta, kAlpha};
  const double* const block = two_body[spins[0] + spins[1]].data();
  for (std::size_t q = 0; q < n; ++q)
    for (std::size_t rs = 0, pq = p * n + q; rs < n * n; ++rs)
      slab[q * n * n + rs] += block[is_exchanged ? rs * n * n + pq : pq * n * n + rs];
}

void DensityMatrices::add(const DensityMatrices& other, double weight) {
  orbitals = other.orbitals;
  overlap += weight * other.overlap;
  for (const Spin spin : {kAlpha, kBeta}) add_scaled(one_body[spin], other.one_body[spin], weight);
  for (std::size_t pair = 0; pair < two_body.size(); ++pair)
    add_scaled(two_body[pair], other.two_body[pair], weight);
}

DensityMatrices expand(const DensityMatrices& matrices, const ActiveSpace& active) {
  const std::size_t n = active.all_orbitals;
  DensityMatrices all{active.all_orbitals, matrices.overlap, {}, {}};
  for (const Spin spin : {kAlpha, kBeta}) {
    all.one_body[spin].resize(n * n);
    for (const int c : active.frozen) all.one_body[spin][c * n + c] = matrices.overlap;
    auto value = matrices.one_body[spin].begin();
    for (const int p : active.active)
      for (const int q : active.active) all.one_body[spin][p * n + q] = *value++;
  }
  if (matrices.order() < 2) return all;
  for (const SpinPair pair : {kAlphaAlpha, kAlphaBeta, kBetaBeta}) {
    all.two_body[pair].resize(n * n * n * n);
    auto value = matrices.two_body[pair].begin();
    for (const int p : active.active)
      for (const int q : active.active)
        for (const int r : active.active)
          for (const int s : active.active) all.two_body[pair][place_of(n, p, q, r, s)] = *value++;
    add_frozen_terms(matrices, active, pair, all.two_body[pair]);
  }
  return all;
}

}  // namespace sigmaq
