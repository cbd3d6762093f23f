#include "master/orbitals/localiser.h"

#include <cmath>

#include "common/support/parallel.h"

namespace sigmaq {
namespace {

// The factors leave out integrals below this share of the largest, or beyond so many for each orbital.
constexpr double kSmallestPivot = 3e-3;
constexpr std::size_t kMostFactorsForAnOrbital = 6;

// Sweeps end once they gain less than this share of Σ (ii|ii).
constexpr double kNegligibleSweep = 1e-5;
constexpr int kMostSweeps = 40;

}  // namespace

Localiser::Localiser(const Integrals& integrals) : orbitals_(integrals.orbitals) {
  const TwoBodyIntegrals& repulsion = *integrals.opposite_spin;
  std::vector<double> left;  // of each pair's own repulsion
  for (int p = 0; p < orbitals_; ++p)
    for (int q = 0; q <= p; ++q)
      if (const double own = repulsion(p, q, p, q); own > 0) {
        pairs_.push_back({p, q});
        left.push_back(own);
      }
  if (left.empty()) return;
  const double least = kSmallestPivot * std::ranges::max(left);
  const Eigen::Index size = std::ssize(pairs_);
  while (factors_.size() < kMostFactorsForAnOrbital * orbitals_) {
    LoopCheck::run();
    const auto pivot = std::ranges::max_element(left) - left.begin();
    if (left[pivot] < least) break;
    Vector values(size);
    for (Eigen::Index i = 0; i < size; ++i)
      values[i] = repulsion(pairs_[i][0], pairs_[i][1], pairs_[pivot][0], pairs_[pivot][1]);
    Eigen::Map<Eigen::VectorXd> factor(values.data(), size);
    for (const Vector& earlier : factors_)
      factor -= earlier[pivot] * Eigen::Map<const Eigen::VectorXd>(earlier.data(), size);
    factor /= std::sqrt(left[pivot]);
    Eigen::Map<Eigen::ArrayXd>(left.data(), size) -= factor.array().square();
    // The interaction of a model need not be a repulsion, and then has no such factors.
    if (std::ranges::min(left) < -least) break;
    factors_.push_back(std::move(values));
  }
}

Localiser::Repulsion Localiser::repulsion_among(const Matrix& orbitals) const {
  Repulsion among;
  among.orbitals_ = int(orbitals.cols());
  among.rank_ = std::ssize(factors_);
  among.values_.resize(Repulsion::pair(among.orbitals_, 0) * among.rank_);
  const Matrix by_row = orbitals.transpose();
  parallel_runs(factors_.size(), 16, [&](std::size_t first, std::size_t last) {
    for (std::size_t k = first; k < last; ++k) {
      Matrix half = Matrix::Zero(among.orbitals_, orbitals_);
      for (std::size_t i = 0; i < pairs_.size(); ++i) {
        const auto [p, q] = pairs_[i];
        if (factors_[k][i] == 0) continue;
        half.col(p) += factors_[k][i] * by_row.col(q);
        if (p != q) half.col(q) += factors_[k][i] * by_row.col(p);
      }
      const Matrix whole = half * orbitals;
      for (int p = 0; p < among.orbitals_; ++p)
        for (int q = 0; q <= p; ++q) among.factors(p, q)[Eigen::Index(k)] = whole(p, q);
    }
  });
  return among;
}

double Localiser::self_repulsion(const Matrix& orbitals) const {
  const Repulsion among = repulsion_among(orbitals);
  double sum = 0;
  for (int i = 0; i < orbitals.cols(); ++i) sum += among(i, i, i, i);
  return sum;
}

// Orbital i becomes cos × i + sin × j.
void Localiser::Repulsion::turn(int i, int j, double angle) {
  const double c = std::cos(angle);
  const double s = std::sin(angle);
  Eigen::VectorXd old(rank_);
  for (int k = 0; k < orbitals_; ++k) {
    if (k == i || k == j) continue;
    old = factors(i, k);
    factors(i, k) = c * old + s * factors(j, k);
    factors(j, k) = c * factors(j, k) - s * old;
  }
  const Eigen::VectorXd ii = factors(i, i);
  const Eigen::VectorXd jj = factors(j, j);
  const Eigen::VectorXd ij = factors(i, j);
  factors(i, i) = c * c * ii + s * s * jj + 2 * c * s * ij;
  factors(j, j) = s * s * ii + c * c * jj - 2 * c * s * ij;
  factors(i, j) = (c * c - s * s) * ij + c * s * (jj - ii);
}

// Jacobi sweeps: each pair turns by its best angle, which also leads away from symmetric saddle points.
Matrix Localiser::localised(Matrix orbitals) const {
  const int count = int(orbitals.cols());
  Repulsion among = repulsion_among(orbitals);
  double total = 0;
  for (int i = 0; i < count; ++i) total += among(i, i, i, i);
  const double negligible_turn = kNegligibleSweep * total / std::max(1, count * count);
  for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
    double gained = 0;
    for (int i = 0; i < count; ++i, LoopCheck::run())
      for (int j = 0; j < i; ++j) {
        const double a =
            among(i, j, i, j) - (among(i, i, i, i) + among(j, j, j, j)) / 4 + among(i, i, j, j) / 2;
        const double b = among(i, i, i, j) - among(j, j, i, j);
        const double gain = a + std::hypot(a, b);
        if (gain <= negligible_turn) continue;
        const double angle = std::atan2(b, -a) / 4;
        among.turn(i, j, angle);
        const Eigen::VectorXd old = orbitals.col(i);
        orbitals.col(i) = std::cos(angle) * old + std::sin(angle) * orbitals.col(j);
        orbitals.col(j) = std::cos(angle) * orbitals.col(j) - std::sin(angle) * old;
        gained += gain;
      }
    total += gained;
    if (gained <= kNegligibleSweep * total) break;
  }
  return orbitals;
}

}  // namespace sigmaq
