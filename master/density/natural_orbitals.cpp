#include "master/density/natural_orbitals.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "common/algebra/small_matrices.h"
#include "common/support/errors.h"

namespace sigmaq {
namespace {

struct NaturalOrbital {
  double occupation;
  int leading;  // an old orbital
  std::vector<double> coefficients;
};

bool are_tied(double first, double second) {
  return std::abs(first - second) <= 1e-11 + 1e-8 * std::abs(first);
}

// Calls visit(old orbitals, their symmetrised block of the matrix) for each label.
template <class Visit>
void for_each_label_block(std::span<const double> one_body, const std::vector<int>& labels,
                          const Visit& visit) {
  const std::size_t n = labels.size();
  if (one_body.size() != n * n)
    throw InputError("a one-particle matrix over {} orbitals cannot have {} elements", n, one_body.size());
  if (!std::ranges::all_of(one_body, [](double value) { return std::isfinite(value); }))
    throw InputError("a one-particle matrix has elements that are not finite");
  std::map<int, std::vector<int>> blocks;
  for (int p = 0; p < std::ssize(labels); ++p) {
    // An orbital that no determinant uses is natural already, and a short list may leave hundreds.
    const auto row = one_body.subspan(p * n, n);
    const bool is_empty = std::ranges::all_of(row, [](double value) { return value == 0; });
    blocks[is_empty ? -1 - p : labels[p]].push_back(p);
  }
  for (const auto& [label, members] : blocks) {
    Matrix block(members.size(), members.size());
    for (Eigen::Index i = 0; i < block.rows(); ++i)
      for (Eigen::Index j = 0; j < block.rows(); ++j)
        block(i, j) = (one_body[members[i] * n + members[j]] + one_body[members[j] * n + members[i]]) / 2;
    visit(members, block);
  }
}

// Takes from the span of `vectors` the projection of the old orbital that lies most within it. That depends
// on the span alone. Returns the orbital's row, where the projection is positive.
Eigen::Index take_nearest(Eigen::Ref<Matrix> vectors, Eigen::VectorXd& taken) {
  const Eigen::VectorXd shares = vectors.rowwise().squaredNorm();
  const double nearly_most = shares.maxCoeff() * (1 - 1e-5);
  Eigen::Index row = 0;
  while (shares[row] < nearly_most) ++row;
  const Eigen::VectorXd direction = vectors.row(row).transpose() / std::sqrt(shares[row]);
  taken.setZero(vectors.rows());
  for (Eigen::Index k = 0; k < vectors.cols(); ++k) taken += direction[k] * vectors.col(k);
  for (Eigen::Index k = 0; k < vectors.cols(); ++k) vectors.col(k) -= direction[k] * taken;
  return row;
}

}  // namespace

NaturalOrbitals natural_orbitals(std::span<const double> one_body, const std::vector<int>& labels) {
  const std::size_t n = labels.size();
  std::vector<NaturalOrbital> found;
  for_each_label_block(one_body, labels, [&](const std::vector<int>& members, const Matrix& block) {
    Eigenpairs pairs = eigenpairs_of(block);
    Eigen::VectorXd taken;
    for (Eigen::Index first = 0, last = 0; first < block.rows(); first = last) {
      while (last < block.rows() && are_tied(pairs.values[first], pairs.values[last])) ++last;
      for (Eigen::Index k = first; k < last; ++k) {
        const int leading = members[take_nearest(pairs.vectors.middleCols(first, last - first), taken)];
        found.push_back({pairs.values.segment(first, last - first).mean(), leading, std::vector<double>(n)});
        for (Eigen::Index i = 0; i < block.rows(); ++i) found.back().coefficients[members[i]] = taken[i];
      }
    }
  });
  std::ranges::stable_sort(found, std::greater(), &NaturalOrbital::occupation);
  for (auto first = found.begin(), last = first; first != found.end(); first = last) {
    while (last != found.end() && are_tied(first->occupation, last->occupation)) ++last;
    std::ranges::stable_sort(first, last, {}, &NaturalOrbital::leading);
  }
  NaturalOrbitals orbitals{{}, std::vector<double>(n * n), {}};
  for (std::size_t k = 0; k < n; ++k) {
    orbitals.occupations.push_back(found[k].occupation);
    orbitals.labels.push_back(labels[found[k].leading]);
    for (std::size_t p = 0; p < n; ++p) orbitals.coefficients[p * n + k] = found[k].coefficients[p];
  }
  return orbitals;
}

std::vector<double> natural_occupations(std::span<const double> one_body, const std::vector<int>& labels) {
  std::vector<double> occupations;
  for_each_label_block(one_body, labels, [&](const std::vector<int>&, const Matrix& block) {
    for (const double value : eigenvalues_of(block)) occupations.push_back(std::max(0.0, value));
  });
  std::ranges::sort(occupations, std::greater());
  return occupations;
}

NaturalOccupations natural_occupations(const DensityMatrices& matrices, const std::vector<int>& labels,
                                       bool spins_share_orbitals) {
  if (spins_share_orbitals) return {natural_occupations(matrices.one_body_total(), labels), {}};
  return {{},
          {natural_occupations(matrices.one_body[kAlpha], labels),
           natural_occupations(matrices.one_body[kBeta], labels)}};
}

}  // namespace sigmaq
