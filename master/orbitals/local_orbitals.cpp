#include "master/orbitals/local_orbitals.h"

#include <bit>
#include <map>
#include <set>

namespace sigmaq {
namespace {

// A symmetry operation stays if the orbitals keep this share of their Σ (ii|ii).
constexpr double kLeastShareWithSymmetry = 0.92;

// The shells of each label, as columns over all orbitals.
std::map<int, Shells> shells_by_label(const MatrixBySpin& densities, const std::vector<int>& labels) {
  std::map<int, std::vector<int>> members;
  for (int p = 0; p < std::ssize(labels); ++p) members[labels[p]].push_back(p);
  std::map<int, Shells> found;
  for (const auto& [label, own] : members) {
    Shells shells = shells_of({densities[kAlpha](own, own), densities[kBeta](own, own)});
    for (Matrix* kind : {&shells.closed, &shells.open[kAlpha], &shells.open[kBeta], &shells.empty}) {
      Matrix over_all = Matrix::Zero(std::ssize(labels), kind->cols());
      over_all(own, Eigen::indexing::all) = *kind;
      *kind = std::move(over_all);
    }
    found[label] = std::move(shells);
  }
  return found;
}

// The mean (ii|ii) of the occupied shells, once they are localised.
double locality(const Localiser& localiser, const MatrixBySpin& densities, const std::vector<int>& labels) {
  std::array<double, 2> sums{};  // of the closed shells and the open ones
  std::array<double, 2> counts{};
  for (const auto& [label, shells] : shells_by_label(densities, labels))
    for (const Matrix* kind : {&shells.closed, &shells.open[kAlpha], &shells.open[kBeta]}) {
      const int is_open = kind == &shells.closed ? 0 : 1;
      sums[is_open] += localiser.self_repulsion(localiser.localised(*kind));
      counts[is_open] += double(kind->cols());
    }
  // Where spins are coupled, that matters more than any number of closed shells.
  const int judged = counts[1] > 2 ? 1 : 0;
  return sums[judged] / std::max(1.0, counts[judged]);
}

}  // namespace

Shells shells_of(const MatrixBySpin& densities) {
  const auto [occupations, natural] = eigenpairs_of(densities[kAlpha] + densities[kBeta]);
  const Eigen::Index empty = (occupations.array() <= kLeastOpenOccupation).count();
  const Eigen::Index closed = (occupations.array() >= 2 - kLeastOpenOccupation).count();
  const Matrix open = natural.middleCols(empty, natural.cols() - empty - closed);
  const auto [spins, turned] =
      eigenpairs_of(open.transpose() * (densities[kAlpha] - densities[kBeta]) * open);
  // Where symmetry has averaged the spin density away, rounding must not split the open shells.
  constexpr double kNoSpin = 1e-6;
  const Eigen::Index down = (spins.array() < -kNoSpin).count();
  return {.closed = natural.rightCols(closed),
          .open = {open * turned.rightCols(turned.cols() - down), open * turned.leftCols(down)},
          .empty = natural.leftCols(empty)};
}

Matrix side_by_side(const Matrix& left, const Matrix& right) {
  Matrix both(left.rows(), left.cols() + right.cols());
  both.leftCols(left.cols()) = left;
  both.rightCols(right.cols()) = right;
  return both;
}

LabelledOrbitals split_localised(const Localiser& localiser, const MatrixBySpin& densities,
                                 const std::vector<int>& labels) {
  const std::map<int, Shells> by_label = shells_by_label(densities, labels);
  LabelledOrbitals orbitals{Matrix(std::ssize(labels), 0), {}};
  const auto add_all = [&](const auto& kind_of) {
    for (const auto& [label, shells] : by_label) {
      orbitals.columns = side_by_side(orbitals.columns, localiser.localised(kind_of(shells)));
      orbitals.labels.resize(orbitals.columns.cols(), label);
    }
  };
  add_all([](const Shells& shells) { return shells.closed; });
  for (const Spin spin : {kAlpha, kBeta}) add_all([&](const Shells& shells) { return shells.open[spin]; });
  add_all([](const Shells& shells) { return shells.empty; });
  return orbitals;
}

// An operation changes the sign of the orbitals whose label shares an odd number of bits with it.
std::vector<int> labels_that_stay(const Localiser& localiser, const MatrixBySpin& densities,
                                  const std::vector<int>& labels) {
  const auto distinct = [](const std::vector<int>& some) {
    return std::set(some.begin(), some.end()).size();
  };
  std::vector<int> kept(labels.size());
  if (distinct(labels) == 1) return kept;
  const double least = kLeastShareWithSymmetry * locality(localiser, densities, kept);
  const unsigned operations = std::bit_ceil(unsigned(std::ranges::max(labels)) + 1);
  for (unsigned operation = 1, bits = 0; operation < operations; ++operation) {
    std::vector<int> finer = kept;
    for (std::size_t p = 0; p < labels.size(); ++p)
      finer[p] |= (std::popcount(labels[p] & operation) % 2) << bits;
    if (distinct(finer) == distinct(kept) || locality(localiser, densities, finer) < least) continue;
    kept = std::move(finer);
    ++bits;
  }
  return kept;
}

double gain_from_localising(const Integrals& integrals, const Localiser& localiser, const MeanField& field) {
  const Matrix closed = shells_of(field.densities()).closed;
  const MatrixBySpin fock = fock_matrices(integrals, field.densities());
  const Matrix canonical =
      closed * eigenpairs_of(closed.transpose() * (fock[kAlpha] + fock[kBeta]) * closed).vectors;
  const double before = localiser.self_repulsion(canonical);
  return before > 0 ? localiser.self_repulsion(localiser.localised(canonical)) / before : 1;
}

}  // namespace sigmaq
