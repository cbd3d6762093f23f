#include "master/orbitals/spin_flips.h"

#include <cmath>

#include "master/orbitals/local_orbitals.h"

namespace sigmaq {
namespace {

constexpr int kTemperatures = 60;
constexpr double kCooling = 0.85;
constexpr int kMovesForASpin = 40;  // at each temperature

// The energy is Σ couplings(i, j) s_i s_j, with each s = ±1.
Matrix ising_couplings(const Localiser::Repulsion& repulsion, const Matrix& fock) {
  Matrix couplings = Matrix::Zero(fock.rows(), fock.rows());
  for (int i = 0; i < fock.rows(); ++i)
    for (int j = 0; j < i; ++j) {
      const double u = (repulsion(i, i, i, i) + repulsion(j, j, j, j)) / 2 - repulsion(i, i, j, j);
      // 2t²/U, which stays finite as U falls.
      const double superexchange = (std::hypot(u, 4 * fock(i, j)) - u) / 4;
      couplings(i, j) = couplings(j, i) = superexchange - repulsion(i, j, i, j);
    }
  return couplings;
}

// By simulated annealing. Moves turn one spin over if `may_change_total`, and otherwise exchange two.
Eigen::VectorXd lowest_arrangement(const Matrix& couplings, Eigen::VectorXd spins, bool may_change_total,
                                   std::mt19937_64& random) {
  const Eigen::Index count = spins.size();
  if (count < 2) return spins;
  Eigen::VectorXd fields = couplings * spins;
  Eigen::VectorXd best = spins;
  double above_best = 0;
  double temperature = 4 * couplings.cwiseAbs().maxCoeff();
  for (int stage = 0; stage < kTemperatures; ++stage, temperature *= kCooling)
    for (int move = 0; move < kMovesForASpin * count; ++move) {
      const auto i = Eigen::Index(random() % count);
      const auto j = Eigen::Index(random() % count);
      if (!may_change_total && spins[i] == spins[j]) continue;
      double cost = -2 * spins[i] * fields[i];
      if (!may_change_total) cost -= 2 * spins[j] * fields[j] + 4 * couplings(i, j);
      if (cost > -temperature * std::log(std::generate_canonical<double, 53>(random))) continue;
      const auto turn_over = [&](Eigen::Index k) {
        spins[k] = -spins[k];
        fields += 2 * spins[k] * couplings.col(k);
      };
      turn_over(i);
      if (!may_change_total) turn_over(j);
      above_best += cost;
      if (above_best >= 0) continue;
      best.head(count) = spins;
      above_best = 0;
    }
  return best;
}

}  // namespace

SpinArrangements arrange_spins(const Integrals& integrals, const Localiser& localiser, const MeanField& field,
                               std::mt19937_64& random) {
  const Shells shells = shells_of(field.densities());
  const Matrix open = localiser.localised(side_by_side(shells.open[kAlpha], shells.open[kBeta]));
  const MatrixBySpin fock = fock_matrices(integrals, field.densities());
  const Matrix couplings = ising_couplings(localiser.repulsion_among(open),
                                           open.transpose() * (fock[kAlpha] + fock[kBeta]) * open / 2);

  const auto start_with = [&](const Eigen::VectorXd& spins) {
    SpinArrangements::Start start;
    for (const Spin spin : {kAlpha, kBeta}) {
      const Eigen::VectorXd is_filled = (1 + (spin == kAlpha ? 1 : -1) * spins.array()) / 2;
      start.electrons[spin] = int(shells.closed.cols() + std::lround(is_filled.sum()));
      start.densities[spin] =
          shells.closed * shells.closed.transpose() + open * is_filled.asDiagonal() * open.transpose();
    }
    return start;
  };
  Eigen::VectorXd spins = Eigen::VectorXd::Ones(open.cols());
  SpinArrangements found;
  found.highest_spin = start_with(spins);
  const Eigen::VectorXd of_any_total = lowest_arrangement(couplings, spins, true, random);
  found.any_spin = start_with(of_any_total.sum() < 0 ? -of_any_total : of_any_total);
  spins.tail(field.electrons(kBeta) - shells.closed.cols()).setConstant(-1);
  found.same_spin = start_with(lowest_arrangement(couplings, spins, false, random));
  return found;
}

}  // namespace sigmaq
