#include "common/chemistry/spin.h"

#include <gtest/gtest.h>

#include "common/chemistry/raised_vector.h"
#include "common/chemistry/slater_condon.h"
#include "tests/chemistry/random_problems.h"

namespace sigmaq::samples {
namespace {

double expectation(const Integrals& integrals, const Space& space, std::span<const double> x) {
  double sum = 0;
  for (std::size_t i = 0; i < x.size(); ++i)
    for (std::size_t j = 0; j < x.size(); ++j)
      sum += x[i] * x[j] *
             (matrix_element(integrals, space, space.at(i), space.at(j)) + (i == j ? integrals.core : 0));
  return sum;
}

TEST(Spin, ThePenaltyAddsTheNormOfTheRaisedVector) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    Generator random(seed);
    const int n = seed % 2 == 0 ? 6 : 70;
    const Symmetry symmetry = random.symmetry(n, random.below(2));
    const std::vector<int> used = random.some_orbitals(n, 6);
    const Integrals integrals = random.integrals(symmetry, used, Kind(seed % 3 % 2));
    const Space space = list_space(
        {random.strings(n, used, 1 + random.below(4), 90), random.strings(n, used, random.below(4), 90)},
        symmetry);
    const Vector x = random.vector(space.size());
    const Integrals penalised = with_spin_penalty(integrals, 0.5, space.electrons(kBeta));
    EXPECT_NEAR(expectation(penalised, space, x) - expectation(integrals, space, x),
                0.5 * raised_norm(space, x), 1e-9)
        << seed;
  }
}

TEST(Spin, LoweringAQuintetKeepsItsSpinAndItsEnergy) {
  Generator random(2);
  const Symmetry symmetry = random.symmetry(6, 0);
  const Integrals integrals = random.integrals(symmetry, first_orbitals(6), Kind::kRestricted);
  // Orbital 2 is doubly occupied, among four parallel spins.
  const WaveFunction top{
      {StringList(6, std::vector<Word>{0b101111}), StringList(6, std::vector<Word>{0b000100})}, {{0, {1}}}};
  const WaveFunction lowered = shift_spin_projection(top, 3);
  const Space space = list_space(lowered.determinants, symmetry);
  ASSERT_EQ(space.size(), 6U);
  Vector x(6);
  for (std::size_t d = 0; d < 6; ++d)
    x[space.find(lowered.determinants.alpha[d], lowered.determinants.beta[d]).value_or(0)] =
        lowered.states[0].coefficients[d];
  EXPECT_NEAR(raised_norm(space, x), 6, 1e-12);
  EXPECT_NEAR(expectation(integrals, space, x),
              expectation(integrals, list_space(top.determinants, symmetry), std::vector{1.0}), 1e-12);
  EXPECT_EQ(shift_spin_projection(lowered, 5).determinants, top.determinants);
}

TEST(Spin, StatesAreCountedAsWeylsFormulaSays) {
  const Symmetry none{std::vector<int>(6)};
  EXPECT_EQ(count_lowest_spin_states(full_space(none, 3, 3)), 175U);
  EXPECT_EQ(count_lowest_spin_states(full_space(none, 4, 2)), 189U);
  EXPECT_EQ(count_lowest_spin_states(full_space(none, 3, 2)), 210U);
}

}  // namespace
}  // namespace sigmaq::samples
