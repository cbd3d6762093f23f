#include "master/density/natural_orbitals.h"

#include <gmock/gmock.h>

#include "master/density/density_calculator.h"
#include "tests/chemistry/random_problems.h"
#include "tests/density/plain_densities.h"

namespace sigmaq::samples {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

TEST(NaturalOrbitals, DiagonaliseTheMatrixWithinEachLabel) {
  Generator random(1);
  constexpr int kSize = 9;
  const Symmetry symmetry = random.symmetry(kSize, 2);
  const std::vector<double> matrix =
      random.integrals(symmetry, first_orbitals(kSize - 1), Kind::kRestricted).one_body[0];
  const NaturalOrbitals orbitals = natural_orbitals(matrix, symmetry.labels);
  EXPECT_TRUE(std::ranges::is_sorted(orbitals.occupations, std::greater()));
  for (int p = 0; p < kSize; ++p)
    for (int q = 0; q < kSize; ++q) {
      double element = 0;
      double overlap = 0;
      for (int k = 0; k < kSize; ++k) {
        const double product = orbitals.coefficients[p * kSize + k] * orbitals.coefficients[q * kSize + k];
        element += orbitals.occupations[k] * product, overlap += product;
      }
      EXPECT_NEAR(element, matrix[p * kSize + q], 1e-12);
      EXPECT_NEAR(overlap, p == q ? 1 : 0, 1e-12);
      EXPECT_TRUE(symmetry.labels[p] == orbitals.labels[q] || orbitals.coefficients[p * kSize + q] == 0);
    }
}

TEST(NaturalOrbitals, OfEqualOccupationDoNotDependOnRounding) {
  // Occupations 2, 0.5 and 0.5 in one label, and 0.5 in another.
  const std::vector<double> exact{1, 0, .5, .5, 0, .5, 0, 0, .5, 0, 1, .5, .5, 0, .5, 1};
  const std::vector<int> labels{0, 1, 0, 0};
  const NaturalOrbitals expected = natural_orbitals(exact, labels);
  EXPECT_THAT(expected.labels, ElementsAre(0, 0, 1, 0));
  EXPECT_NEAR(expected.coefficients[0], std::sqrt(1.0 / 3), 1e-12);
  EXPECT_NEAR(expected.coefficients[1], std::sqrt(2.0 / 3), 1e-12);
  EXPECT_THAT(natural_occupations(exact, labels), Pointwise(DoubleNear(1e-12), {2.0, 0.5, 0.5, 0.5}));
  Generator random(2);
  for (int trial = 0; trial < 20; ++trial) {
    std::vector<double> noisy = exact;
    for (double& value : noisy) value += 1e-12 * random.number();
    EXPECT_THAT(natural_orbitals(noisy, labels).coefficients,
                Pointwise(DoubleNear(1e-9), expected.coefficients));
  }
}

double plainly_rotated(const TwoBodyIntegrals& block, const std::vector<double>& c, int n,
                       std::array<int, 4> to) {
  double sum = 0;
  block.for_each([&](int p, int q, int r, int s, double value) {
    sum += value * c[p * n + to[0]] * c[q * n + to[1]] * c[r * n + to[2]] * c[s * n + to[3]];
  });
  return sum;
}

TEST(Rotation, EqualsTheSumOverAllIndicesAndCarriesTheIrrepsAlong) {
  constexpr int kSize = 5;
  Generator random(3);
  for (const Kind kind : {Kind::kRestricted, Kind::kUnrestricted, Kind::kFourFold}) {
    const Symmetry symmetry{{0, 1, 0, 1, 0}, 1, 1};
    const System system{random.integrals(symmetry, first_orbitals(kSize), kind), {2, 1}, symmetry.labels, 2};
    const Integrals& old = system.integrals;
    const NaturalOrbitals orbitals = natural_orbitals(old.one_body[kBeta], symmetry.labels);
    const System result = rotate(system, orbitals.coefficients);
    const Integrals& found = result.integrals;
    EXPECT_EQ(result.orbital_irreps, orbitals.labels);
    EXPECT_EQ(found.core, old.core);
    EXPECT_EQ(found.is_restricted(), old.is_restricted());
    for (int pq = 0; pq < kSize * kSize; ++pq) {
      const auto [p, q] = std::div(pq, kSize);
      EXPECT_NEAR(found.h(kBeta, p, q), p == q ? orbitals.occupations[p] : 0, 1e-12);
      for (int rs = 0; rs < kSize * kSize; ++rs) {
        const auto [r, s] = std::div(rs, kSize);
        for (std::size_t b = 0; b < old.distinct_blocks().size(); ++b)
          ASSERT_NEAR((*found.distinct_blocks()[b])(p, q, r, s),
                      plainly_rotated(*old.distinct_blocks()[b], orbitals.coefficients, kSize, {p, q, r, s}),
                      1e-12);
      }
    }
  }
}

TEST(Rotation, OfDensityMatricesBackToTheOldOrbitalsKeepsEveryMatrixElement) {
  Generator random(4);
  const Space space = full_space(no_symmetry(5), 3, 2);
  const System system{
      random.integrals(space.symmetry, first_orbitals(5), Kind::kUnrestricted), {3, 2}, {}, {}};
  const NaturalOrbitals orbitals = natural_orbitals(system.integrals.one_body[kAlpha], space.symmetry.labels);
  const auto executor = make_local_executor();
  const DensityMatrices matrices =
      DensityCalculator(space, {{1, 1 << 30}, Placement::kHere, *executor})
          .between({0, random.vector(space.size())}, {0, random.vector(space.size())}, 2);
  EXPECT_NEAR(energy_of(in_old_orbitals(matrices, orbitals.coefficients), system.integrals),
              energy_of(matrices, rotate(system, orbitals.coefficients).integrals), 1e-10);
}

}  // namespace
}  // namespace sigmaq::samples
