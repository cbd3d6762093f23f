#include "master/selection/orbital_plan.h"

#include <gtest/gtest.h>

namespace sigmaq {
namespace {

using TrialKind = TrialAction::Kind;

OrbitalFacts nitrogen(double determinants) {
  return {.determinants = determinants, .orbitals = 26, .electrons = 10};
}

OrbitalFacts aromatic_ring(double determinants) {
  return {.determinants = determinants, .orbitals = 108, .electrons = 30, .is_extended = true};
}

OrbitalFacts metal_dimer(double determinants) {
  return {.determinants = determinants, .orbitals = 12, .electrons = 12, .is_strongly_correlated = true};
}

TEST(OrbitalPlan, AWeaklyCorrelatedMoleculeGetsNaturalOrbitalsOnlyWhereTheyCostLittle) {
  EXPECT_TRUE(plan_orbitals(nitrogen(1e5)).keeps_orbitals());
  const OrbitalPlan large = plan_orbitals(nitrogen(1e6));
  EXPECT_TRUE(large.tries_natural);
  EXPECT_FALSE(large.tries_local);
  EXPECT_EQ(large.most_rounds, 0);
  EXPECT_LE(large.trial_size, 30000);
}

TEST(OrbitalPlan, AnExtendedMoleculeGetsLocalOrbitalsOnceItCanAffordToOptimiseThem) {
  EXPECT_FALSE(plan_orbitals(aromatic_ring(1e5)).tries_local);
  OrbitalFacts large = aromatic_ring(5e6);
  EXPECT_TRUE(plan_orbitals(large).tries_local);
  large.has_memory_to_optimise = false;
  EXPECT_FALSE(plan_orbitals(large).tries_local);
  EXPECT_TRUE(plan_orbitals(large).tries_natural);
}

TEST(OrbitalPlan, StrongCorrelationGetsEverythingEvenInASmallSelection) {
  const OrbitalPlan plan = plan_orbitals(metal_dimer(2000));
  EXPECT_TRUE(plan.tries_local);
  EXPECT_GT(plan.most_rounds, 2);
}

TEST(OrbitalPlan, TheUsersStartOrWordKeepsTheOrbitals) {
  OrbitalFacts facts = metal_dimer(1e5);
  facts.has_start = true;
  EXPECT_TRUE(plan_orbitals(facts).keeps_orbitals());
  facts.has_start = false;
  facts.choice = OrbitalChoice::kKeep;
  EXPECT_TRUE(plan_orbitals(facts).keeps_orbitals());
}

TEST(OrbitalPlan, StrongCorrelationIsCheckedInLocalOrbitalsUnlessThoseCompete) {
  OrbitalFacts facts = metal_dimer(1e5);
  EXPECT_EQ(size_of_check_in_local_orbitals(facts), 0);
  facts.must_keep_symmetry = true;
  EXPECT_GT(size_of_check_in_local_orbitals(facts), 0);
  facts.must_keep_symmetry = false;
  facts.choice = OrbitalChoice::kKeep;
  EXPECT_GT(size_of_check_in_local_orbitals(facts), 0);
  facts.is_strongly_correlated = false;
  EXPECT_EQ(size_of_check_in_local_orbitals(facts), 0);
}

TEST(OrbitalPlan, ALargeLatticeKeepsItsSparseIntegrals) {
  EXPECT_TRUE(plan_orbitals({.determinants = 1e5, .orbitals = 200, .electrons = 4, .suits_mean_field = false})
                  .keeps_orbitals());
}

constexpr OrbitalPlan kCareful{.most_rounds = 5, .most_trial_size = 1000};

TrialStanding selected(double energy, double fall, std::uint32_t rounds = 0, double last_gain = 0) {
  return {.stage = TrialStanding::Stage::kSelected,
          .energy = energy,
          .fall = fall,
          .last_gain = last_gain,
          .rounds = rounds};
}

TEST(Trials, NaturalOrbitalsWithoutARivalNeedNoSecondSelection) {
  const TrialStanding first{.stage = TrialStanding::Stage::kAwaitsNaturalOrbitals};
  EXPECT_EQ(next_trial_action(std::array{first}, {}), (TrialAction{TrialKind::kFindNaturalOrbitals, 0}));
  EXPECT_EQ(next_trial_action(std::array{TrialStanding()}, {}), (TrialAction{TrialKind::kChoose, 0}));
}

TEST(Trials, AllAreSelectedBeforeAnyIsJudged) {
  EXPECT_EQ(next_trial_action(std::array{selected(-1, 0.1), selected(0, 0.1), TrialStanding()}, kCareful),
            (TrialAction{TrialKind::kSelect, 2}));
}

TEST(Trials, ThoseThatPt2RanksDifferentlyGrowUntilTheyAgreeOrAreLarge) {
  std::array trials{selected(-116.508, 0.006, 5), selected(-116.500, 0.060, 5)};
  EXPECT_EQ(next_trial_action(trials, kCareful), (TrialAction{TrialKind::kEnlarge, 0}));
  trials[0].size = kCareful.most_trial_size;
  EXPECT_EQ(next_trial_action(trials, kCareful), (TrialAction{TrialKind::kEnlarge, 1}));
  trials[1].size = kCareful.most_trial_size;
  EXPECT_EQ(next_trial_action(trials, kCareful), (TrialAction{TrialKind::kChoose, 1}));
}

TEST(Trials, OfTwoThatAreExactTheOneThatFitsASmallLimitBetterWins) {
  std::array trials{selected(-1, 0), selected(-1, 0)};
  trials[0].share_that_fits = 0.8;
  EXPECT_EQ(next_trial_action(trials, kCareful), (TrialAction{TrialKind::kDrop, 0}));
}

TEST(Trials, OfTwoThatHeadForOneEnergyTheMoreCompactWins) {
  EXPECT_EQ(next_trial_action(std::array{selected(-0.99, 0.01), selected(-0.90, 0.10)}, kCareful),
            (TrialAction{TrialKind::kDrop, 1}));
}

TEST(Trials, OneThatStillGainsQuicklyGoesOn) {
  EXPECT_EQ(
      next_trial_action(std::array{selected(-1.00, 0.1, 2, 0.01), selected(-0.97, 0.1, 1, 0.03)}, kCareful),
      (TrialAction{TrialKind::kOptimise, 1}));
}

TEST(Trials, OptimisationEndsWhenItGainsLittleOrHasHadItsRounds) {
  EXPECT_EQ(next_trial_action(std::array{selected(-1, 0.1, 1, 0.01)}, kCareful).kind, TrialKind::kOptimise);
  EXPECT_EQ(next_trial_action(std::array{selected(-1, 0.1, 1, 0.001)}, kCareful).kind, TrialKind::kChoose);
  EXPECT_EQ(next_trial_action(std::array{selected(-1, 0.1, 5, 0.01)}, kCareful).kind, TrialKind::kChoose);
}

TEST(Trials, OrbitalsWhoseLeadingConfigurationExceedsTheLimitAreDropped) {
  TrialStanding best = selected(-1, 0.01);
  best.share_that_fits = 0.1;
  EXPECT_EQ(next_trial_action(std::array{best, selected(-0.5, 0.1)}, kCareful),
            (TrialAction{TrialKind::kDrop, 0}));
}

}  // namespace
}  // namespace sigmaq
