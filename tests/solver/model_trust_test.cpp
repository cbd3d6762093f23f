#include "master/solver/model_trust.h"

#include <gtest/gtest.h>

#include "master/density/natural_orbitals.h"

namespace sigmaq {
namespace {

// Two electrons in one low orbital, below two others, with a repulsion like a molecule's.
class Trust : public testing::Test {
 protected:
  ModelTrust judge() const {
    System system{Integrals::restricted(3, 0, one_body, {3, {}, two_body}), {1, 1}, {0, 0, 0}, {}};
    if (!rotation.empty()) system = rotate(system, rotation);
    const Word lowest = 1;
    return judge_models(system.integrals, find_symmetry(system.integrals, system.orbital_irreps, 0),
                        {&lowest, 1}, {&lowest, 1});
  }

  std::vector<double> one_body{-1.5, 0, 0, 0, -0.5, 0, 0, 0, 0.5};
  std::vector<TwoBodyEntry> two_body{{0, 0, 0, 0, 0.6},  {1, 1, 1, 1, 0.6}, {2, 2, 2, 2, 0.6},
                                     {1, 1, 0, 0, 0.5},  {2, 2, 0, 0, 0.5}, {2, 2, 1, 1, 0.5},
                                     {1, 0, 1, 0, 0.1},  {2, 0, 2, 0, 0.1}, {2, 1, 2, 1, 0.1},
                                     {2, 1, 1, 1, 0.01}, {1, 1, 1, 0, 0.01}};
  std::vector<double> rotation;
};

TEST_F(Trust, CanonicalOrbitalsAreTrustedOnceHalfOfTheSecondOrderEnergyIsGained) {
  // The orbital energies are -0.9, 0.4 and 1.4.
  const double second_order = std::hypot(1.3, 0.1) - 1.3 + std::hypot(2.3, 0.1) - 2.3;
  EXPECT_EQ(judge().range, HUGE_VAL);
  EXPECT_NEAR(judge().expected_value, -2.4 - second_order / 2, 1e-12);
}

TEST_F(Trust, MixedVirtualOrbitalsAreTrustedOnlyUpToTheExcitationThatTheyHide) {
  rotation = {1, 0, 0, 0, 0.6, 0.8, 0, -0.8, 0.6};
  EXPECT_NEAR(judge().range, 1.3 - 0.5, 1e-9);
}

TEST_F(Trust, OrbitalsThatDoNotSuitTheMeanFieldAreNot) {
  rotation = {0.8, 0.6, 0, -0.6, 0.8, 0, 0, 0, 1};
  EXPECT_EQ(judge().range, -HUGE_VAL);
}

TEST_F(Trust, APairingForceIsNot) {
  two_body.push_back({2, 1, 2, 1, -0.4});
  EXPECT_EQ(judge().range, -HUGE_VAL);
}

}  // namespace
}  // namespace sigmaq
