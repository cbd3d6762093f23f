// The optimal damping algorithm of Cancès and Le Bris. Unlike DIIS it never climbs, so it leaves saddle
// points.
#include "master/orbitals/mean_field.h"

#include <cmath>

#include "common/support/parallel.h"

namespace sigmaq {
namespace {

// A mean field is only a start. It has converged once a step promises less than this share of the gap.
constexpr double kNegligibleSlope = 2e-6;

double trace_of_products(const MatrixBySpin& first, const MatrixBySpin& second) {
  return first[kAlpha].cwiseProduct(second[kAlpha]).sum() + first[kBeta].cwiseProduct(second[kBeta]).sum();
}

MatrixBySpin difference_of(const MatrixBySpin& first, const MatrixBySpin& second) {
  return {first[kAlpha] - second[kAlpha], first[kBeta] - second[kBeta]};
}

struct Aufbau {
  MeanField field;
  double gap =
      0;  // between the highest occupied level and the lowest empty one, for the spin where it is wider
};

Aufbau fill_lowest_levels(const MatrixBySpin& fock, std::array<int, 2> electrons, SpinOrbitals orbitals) {
  Aufbau filled;
  Eigenpairs levels;
  if (orbitals == SpinOrbitals::kShared) levels = eigenpairs_of((fock[kAlpha] + fock[kBeta]) / 2);
  for (const Spin spin : {kAlpha, kBeta}) {
    if (orbitals == SpinOrbitals::kFree) levels = eigenpairs_of(fock[spin]);
    const int count = electrons[spin];
    filled.field.occupied[spin] = levels.vectors.leftCols(count);
    if (count > 0 && count < levels.values.size())
      filled.gap = std::max(filled.gap, levels.values[count] - levels.values[count - 1]);
  }
  return filled;
}

}  // namespace

int broken_pairs(const MeanField& field) {
  const Eigen::ArrayXd occupations = eigenvalues_of(field.density(kAlpha) + field.density(kBeta));
  const auto open = int(((occupations - 1).abs() < 1 - kLeastOpenOccupation).count());
  return (open - std::abs(field.electrons(kAlpha) - field.electrons(kBeta))) / 2;
}

Matrix one_body_matrix(const Integrals& integrals) {
  return Eigen::Map<const Matrix>(integrals.one_body[kAlpha].data(), integrals.orbitals, integrals.orbitals);
}

MatrixBySpin fock_matrices(const Integrals& integrals, const MatrixBySpin& densities) {
  const Matrix total = densities[kAlpha] + densities[kBeta];
  Matrix direct = one_body_matrix(integrals);
  MatrixBySpin exchange{Matrix::Zero(total.rows(), total.rows()), Matrix::Zero(total.rows(), total.rows())};
  integrals.opposite_spin->for_each([&](int p, int q, int r, int s, double value) {
    direct(p, q) += value * total(r, s);
    exchange[kAlpha](p, s) += value * densities[kAlpha](r, q);
    exchange[kBeta](p, s) += value * densities[kBeta](r, q);
  });
  return {direct - exchange[kAlpha], direct - exchange[kBeta]};
}

MeanField converge_mean_field(const Integrals& integrals, std::array<int, 2> electrons,
                              const MatrixBySpin& start, SpinOrbitals orbitals, int most_iterations) {
  const Matrix h = one_body_matrix(integrals);
  MatrixBySpin damped = start;
  MatrixBySpin damped_fock = fock_matrices(integrals, start);
  MeanField lowest{.energy = HUGE_VAL};
  for (int iteration = 0; iteration < most_iterations; ++iteration) {
    LoopCheck::run();
    auto [field, gap] = fill_lowest_levels(damped_fock, electrons, orbitals);
    const MatrixBySpin densities = field.densities();
    const MatrixBySpin fock = fock_matrices(integrals, densities);
    field.energy = integrals.core + trace_of_products({fock[kAlpha] + h, fock[kBeta] + h}, densities) / 2;
    if (field.energy < lowest.energy) lowest = std::move(field);

    // The energy is a parabola along the line to the new densities.
    const MatrixBySpin step = difference_of(densities, damped);
    const MatrixBySpin fock_step = difference_of(fock, damped_fock);
    const double slope = trace_of_products(damped_fock, step);
    const double curvature = trace_of_products(fock_step, step);
    const bool is_first = iteration == 0;  // a start need not hold the right number of electrons
    if (!is_first && -slope <= kNegligibleSlope * gap) break;
    const double share = is_first || curvature <= -slope ? 1 : -slope / curvature;
    for (const Spin spin : {kAlpha, kBeta}) {
      damped[spin] += share * step[spin];
      damped_fock[spin] += share * fock_step[spin];
    }
  }
  return lowest;
}

double cost_of_mean_field_iteration(const Integrals& integrals) {
  constexpr double kForAnIntegral = 100;
  constexpr double kForDiagonalising = 25;  // times the cube of the orbitals, for both spins
  return kForAnIntegral * double(integrals.opposite_spin->entries().size()) +
         kForDiagonalising * std::pow(integrals.orbitals, 3);
}

}  // namespace sigmaq
