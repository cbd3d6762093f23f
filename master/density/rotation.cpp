// Integrals and density matrices in other orbitals, by four matrix products: two for each half of the
// indices.
#include <cmath>
#include <numeric>
#include <set>

#include "common/algebra/small_matrices.h"
#include "common/support/errors.h"
#include "common/support/large_vector.h"
#include "common/support/parallel.h"
#include "master/density/natural_orbitals.h"

namespace sigmaq {
namespace {

// Cᵀ M C, where M(p, q) = element(p, q).
template <class Element>
Matrix rotated(const Matrix& coefficients, const Element& element) {
  Matrix matrix(coefficients.rows(), coefficients.rows());
  for (int q = 0; q < matrix.rows(); ++q)
    for (int p = 0; p < matrix.rows(); ++p) matrix(p, q) = element(p, q);
  if (matrix.isZero(0)) return matrix;
  const Matrix half = matrix * coefficients;
  return coefficients.transpose() * half;
}

TwoBodyIntegrals rotated_block(const TwoBodyIntegrals& block, const Matrix& coefficients) {
  const auto n = std::uint16_t(coefficients.rows());
  const Permutations permutations = block.permutations();
  std::vector<std::array<std::uint16_t, 2>> pairs;
  std::vector<std::size_t> number(std::size_t(n) * n);
  for (std::uint16_t p = 0; p < n; ++p)
    for (std::uint16_t q = 0; q < n && (q <= p || !permutations.within_pairs); ++q) {
      number[p * n + q] = pairs.size();
      if (permutations.within_pairs) number[q * n + p] = pairs.size();
      pairs.push_back({p, q});
    }
  const std::size_t count = pairs.size();
  Vector half(count * count);  // [old rs, new pq]
  parallel_for(count, [&](std::size_t rs) {
    const Matrix left =
        rotated(coefficients, [&](int p, int q) { return block(p, q, pairs[rs][0], pairs[rs][1]); });
    for (std::size_t pq = 0; pq < count; ++pq) half[rs * count + pq] = left(pairs[pq][0], pairs[pq][1]);
  });
  std::vector<std::vector<TwoBodyEntry>> by_pair(count);
  parallel_for(count, [&](std::size_t pq) {
    const auto [p, q] = pairs[pq];
    const Matrix whole =
        rotated(coefficients, [&](int r, int s) { return half[number[r * n + s] * count + pq]; });
    for (const auto [r, s] : std::span(pairs).first(permutations.of_electrons ? pq + 1 : count))
      if (whole(r, s) != 0) by_pair[pq].push_back({p, q, r, s, whole(r, s)});
  });
  half = Vector();
  std::vector<TwoBodyEntry> entries;
  entries.reserve(std::transform_reduce(by_pair.begin(), by_pair.end(), std::size_t(0), std::plus(),
                                        [](const auto& part) { return part.size(); }));
  for (const std::vector<TwoBodyEntry>& part : std::exchange(by_pair, {}))
    entries.insert(entries.end(), part.begin(), part.end());
  return {n, permutations, entries};
}

// [new orbital, old orbital]
Matrix transposed_coefficients(const std::vector<double>& rotation, int n) {
  if (std::ssize(rotation) != std::ptrdiff_t(n) * n)
    throw InputError("{} coefficients cannot rotate {} orbitals", rotation.size(), n);
  return Eigen::Map<const Matrix>(rotation.data(), n, n);
}

}  // namespace

bool mixes_irreps(const std::vector<double>& rotation, const std::vector<int>& orbital_irreps) {
  constexpr double kRounding = 1e-6;
  const std::size_t n = rotation.empty() ? 0 : orbital_irreps.size();
  for (std::size_t k = 0; k < n; ++k) {
    std::set<int> irreps;
    for (std::size_t p = 0; p < n; ++p)
      if (std::abs(rotation[p * n + k]) > kRounding) irreps.insert(orbital_irreps[p]);
    if (irreps.size() > 1) return true;
  }
  return false;
}

System rotate(const System& system, const std::vector<double>& rotation) {
  const Integrals& old = system.integrals;
  const int n = old.orbitals;
  const Matrix coefficients = transposed_coefficients(rotation, n).transpose();
  System result{{n, old.core, {}, {}, {}}, system.electrons, {}, system.isym};
  for (const Spin spin : {kAlpha, kBeta}) {
    const Matrix h = rotated(coefficients, [&](int p, int q) { return old.h(spin, p, q); });
    for (int p = 0; p < n; ++p)
      for (int q = 0; q < n; ++q)
        result.integrals.one_body[spin].push_back(h(std::max(p, q), std::min(p, q)));
  }
  for (const TwoBodyIntegrals* block : old.distinct_blocks()) {
    const auto changed = std::make_shared<const TwoBodyIntegrals>(rotated_block(*block, coefficients));
    for (const Spin spin : {kAlpha, kBeta})
      if (old.same_spin[spin].get() == block) result.integrals.same_spin[spin] = changed;
    if (old.opposite_spin.get() == block) result.integrals.opposite_spin = changed;
  }
  if (mixes_irreps(rotation, system.orbital_irreps)) {
    result.orbital_irreps.resize(n);
    result.isym.reset();
    return result;
  }
  for (int k = 0; k < std::ssize(system.orbital_irreps); ++k) {
    Eigen::Index leading = 0;
    coefficients.col(k).cwiseAbs().maxCoeff(&leading);
    result.orbital_irreps.push_back(system.orbital_irreps[leading]);
  }
  return result;
}

// The half-rotated integrals are dense, and the new ones are held up to four times while they are sorted.
double bytes_to_rotate(const System& system) {
  const double n = system.integrals.orbitals;
  const auto irreps = double(std::set(system.orbital_irreps.begin(), system.orbital_irreps.end()).size());
  const double pairs = system.integrals.opposite_spin->permutations().within_pairs ? n * (n + 1) / 2 : n * n;
  return pairs * pairs * std::max(8 + 16 / irreps, 4 + 32 / irreps);
}

DensityMatrices in_old_orbitals(DensityMatrices matrices, const std::vector<double>& rotation) {
  const Matrix coefficients = transposed_coefficients(rotation, matrices.orbitals);
  const std::size_t n = matrices.orbitals;
  const auto rotate_in_place = [&](double* first, std::size_t stride) {
    const Matrix result = rotated(coefficients, [&](int p, int q) { return first[(p * n + q) * stride]; });
    for (std::size_t pq = 0; pq < n * n; ++pq)
      first[pq * stride] = result(Eigen::Index(pq / n), Eigen::Index(pq % n));
  };
  for (std::vector<double>& block : matrices.one_body) rotate_in_place(block.data(), 1);
  if (matrices.order() < 2) return matrices;
  for (std::vector<double>& block : matrices.two_body) {
    parallel_for(n * n, [&](std::size_t pq) { rotate_in_place(&block[pq * n * n], 1); });
    parallel_for(n * n, [&](std::size_t rs) { rotate_in_place(&block[rs], n * n); });
  }
  return matrices;
}

}  // namespace sigmaq
