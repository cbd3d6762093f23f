#include <gtest/gtest.h>

#include "master/density/natural_orbitals.h"
#include "master/orbitals/expansion.h"
#include "master/orbitals/quasi_newton.h"
#include "master/orbitals/state_irreps.h"
#include "tests/orbitals/models.h"

namespace sigmaq::samples {
namespace {

// A random state with fixed coefficients, whose orbitals turn.
class TurningOrbitals : public testing::TestWithParam<Kind> {
 protected:
  static constexpr int kSize = 5;

  TurningOrbitals() {
    const Vector x = random.vector(state.determinants.size());
    const double length = Eigen::Map<const Eigen::VectorXd>(x.data(), std::ssize(x)).norm();
    for (const double value : x) state.states[0].coefficients.push_back(value / length);
  }

  System turned(const Matrix& kappa) const { return rotate(system, as_rotation(rotation_by(kappa))); }
  double energy(const Matrix& kappa) const { return expectation(turned(kappa).integrals, state); }

  OrbitalDerivatives derivatives() const {
    const auto executor = make_local_executor();
    WaveFunctionDensities densities(state, no_symmetry(kSize), {{1, 1 << 30}, Placement::kHere, *executor});
    return orbital_derivatives(system.integrals, densities.packed(0, 0, 2));
  }

  Generator random{5};
  System system{random.integrals(no_symmetry(kSize), first_orbitals(kSize), GetParam()), {2, 1}, {}, {}};
  WaveFunction state{list_of(full_space(no_symmetry(kSize), 2, 1)), {{}}};
};

TEST_P(TurningOrbitals, DerivativesEqualFiniteDifferences) {
  constexpr double kAngle = 1e-4;
  const auto [gradient, curvature] = derivatives();
  for (int q = 0; q < kSize; ++q)
    for (int p = 0; p < q; ++p) {
      Matrix kappa = Matrix::Zero(kSize, kSize);
      kappa(q, p) = kAngle;
      kappa(p, q) = -kAngle;
      EXPECT_NEAR(gradient(q, p), (energy(kappa) - energy(-kappa)) / (2 * kAngle), 1e-6);
      EXPECT_NEAR(curvature(q, p),
                  (energy(kappa) + energy(-kappa) - 2 * energy(0 * kappa)) / (kAngle * kAngle), 1e-5);
    }
}

TEST_P(TurningOrbitals, QuasiNewtonStepsEndAtAMinimum) {
  const std::vector<int> labels(kSize);
  QuasiNewton optimiser;
  OrbitalDerivatives before = derivatives();
  for (int step = 0; step < 60 && before.gradient.norm() > 1e-5; ++step) {
    Matrix kappa = optimiser.step(before, labels);
    ASSERT_LT(kappa.cwiseProduct(before.gradient).sum(), 0);
    while (energy(kappa) > energy(0 * kappa)) kappa /= 2;
    system = turned(kappa);
    const OrbitalDerivatives after = derivatives();
    optimiser.learn(kappa, after.gradient - before.gradient);
    before = after;
  }
  EXPECT_LE(before.gradient.norm(), 1e-5);
}

TEST_P(TurningOrbitals, AStepNeverMixesLabels) {
  const std::vector<int> labels{0, 1, 0, 1, 1};
  const Matrix kappa = QuasiNewton().step(derivatives(), labels);
  EXPECT_GT(kappa.norm(), 0);
  EXPECT_FALSE(mixes_irreps(as_rotation(rotation_by(kappa)), labels));
}

INSTANTIATE_TEST_SUITE_P(Integrals, TurningOrbitals, testing::Values(Kind::kRestricted, Kind::kFourFold));

TEST(StateIrreps, AreFoundInOrbitalsThatMixThem) {
  const std::vector<int> irreps{0, 1, 2, 3, 0, 5};
  Generator random(6);
  const Matrix orbitals = random_orthogonal(random, 6);
  const Matrix old_in_new = orbitals.transpose();
  for (int open = 1; open < 6; ++open) {
    const MatrixBySpin occupied{old_in_new(Eigen::indexing::all, std::vector{0, open}),
                                old_in_new.leftCols(1)};
    EXPECT_EQ(irreps_of_states(expand_determinant(occupied, 1000, 0), as_rotation(orbitals), irreps),
              std::vector{irreps[open]});
  }
}

}  // namespace
}  // namespace sigmaq::samples
