#include "master/davidson/search_plan.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace sigmaq {
namespace {

using testing::ElementsAre;

// Two sectors, whose models begin at -1.0 and -0.8, and one wanted root.
class Plan : public testing::Test {
 protected:
  void follow(std::size_t sector, double value, double residual) {
    states[sector].values.push_back(value);
    states[sector].residuals.push_back(residual);
    states[sector].subspace.is_set_aside = residual == 0;
    states[sector].leader.weight = 0.8;
    states[sector].drop = outlines[sector].model_values[0] - states[sector].values[0];
  }

  Situation now() const { return {outlines, states, roots, 1e-5}; }

  template <class Expected>
  Expected next() const {
    return std::get<Expected>(next_action(now()));
  }

  BeginProbe probe(double reach) const { return next_probe(now(), reach).value_or(BeginProbe{SIZE_MAX}); }

  std::vector<SectorOutline> outlines{{.model_values = {-1.0, -0.5, 0, 1}},
                                      {.model_values = {-0.8, -0.7, 0, 1}}};
  std::vector<SectorState> states{2};
  std::size_t roots = 1;
};

TEST_F(Plan, TheWantedRootsStartFromTheLowestOfAllModels) {
  roots = 3;
  EXPECT_THAT(rank_roots(now()).wanted, ElementsAre(1, 2));
  EXPECT_EQ(next<Improve>().new_roots, 1U);
  follow(0, -1.0, 0.5);
  EXPECT_EQ(next<Improve>().sector, 1U);
  EXPECT_EQ(next<Improve>().new_roots, 2U);
}

TEST_F(Plan, AGuessIsTriedBeforeAnyModelsRoot) {
  outlines[1].has_guesses = true;
  EXPECT_EQ(next<Improve>().sector, 1U);
}

TEST_F(Plan, AModelsRootThatOnlyTiesWithAFollowedOneIsNotStarted) {
  outlines[1].model_values[0] = -1.0;
  follow(1, -1.0, 0);
  next<AllConverged>();
}

TEST_F(Plan, AGuardStateIsFollowedUntilItLiesAResidualAboveTheWantedRoot) {
  follow(0, -1.1, 0);
  follow(1, -1.05, 0.1);
  EXPECT_THAT(next<Improve>().active, ElementsAre(0));
  states[1].residuals[0] = 0.04;
  EXPECT_EQ(next<SetAside>().sector, 1U);
  EXPECT_EQ(next<SetAside>().kept_roots, 0U);
}

TEST_F(Plan, AConvergedRootIsSetAsideBeforeAnyProbe) {
  follow(0, -1.1, 1e-6);
  EXPECT_EQ(next<SetAside>().kept_roots, 1U);
}

TEST_F(Plan, TrustedModelsSpareTheSectorsBeyondTheirReach) {
  follow(0, -1.06, 0);
  EXPECT_NEAR(reach_of_models(now()), -0.81, 1e-12);
  EXPECT_FALSE(next_probe(now(), reach_of_models(now())));
  states[0].drop = 0.2;
  EXPECT_EQ(probe(reach_of_models(now())).sector, 1U);
  EXPECT_EQ(probe(reach_of_models(now())).probe.depth, ProbeDepth::kNearModel);
  states[0].leader.weight = 0.4;
  EXPECT_EQ(reach_of_models(now()), HUGE_VAL);
}

TEST_F(Plan, WithSeveralRootsGuardStatesJoinUntilOneFindsNothing) {
  roots = 2;
  follow(1, -1.5, 0.01);
  follow(1, -1.4, 0.01);
  states[1].probe = next<AddGuard>().probe;
  follow(1, -0.9, 0.2);
  EXPECT_THAT(next<Improve>().active, ElementsAre(0, 1, 2));
  states[1].residuals[2] = 1e-4;
  EXPECT_TRUE(next<EndProbe>().is_clear);
  states[1].values = {-1.5, -1.45, -1.42};
  EXPECT_FALSE(next<EndProbe>().is_clear);
}

TEST_F(Plan, WithoutTrustEverySectorIsProbedOnEveryRowEvenAfterAShallowProbe) {
  follow(0, -1.1, 0);
  states[1].cleared = ProbeDepth::kNearModel;
  for (const std::size_t sector : {1, 0}) {
    EXPECT_EQ(probe(HUGE_VAL).sector, sector);
    EXPECT_EQ(probe(HUGE_VAL).probe.level, -1.1);
    states[sector].cleared = probe(HUGE_VAL).probe.depth;
  }
  EXPECT_FALSE(next_probe(now(), HUGE_VAL));
}

TEST_F(Plan, ASectorThatIsItsOwnModelNeedsNoProbe) {
  follow(0, -1.0, 0);
  for (SectorOutline& outline : outlines) outline.is_exact = true;
  EXPECT_FALSE(next_probe(now(), HUGE_VAL));
}

TEST_F(Plan, AProbesGuardStateMustSettleFarMoreFirmlyAndThenClearsItsSector) {
  follow(0, -1.1, 0);
  states[1].probe = probe(HUGE_VAL).probe;
  follow(1, -1.09, 1e-3);
  EXPECT_EQ(next<Improve>().sector, 1U);
  states[1].residuals[0] = 1e-6;
  EXPECT_TRUE(next<EndProbe>().is_clear);
}

TEST_F(Plan, AProbeThatEndsAtADegenerateStateClearsItsSectorAndOneThatEndsLowerDoesNot) {
  follow(0, -1.1, 0);
  states[1].probe = probe(HUGE_VAL).probe;
  follow(1, -1.1 - 1e-9, 1e-6);
  EXPECT_TRUE(next<EndProbe>().is_clear);
  states[1].values[0] = -1.1 - 1e-5;
  EXPECT_FALSE(next<EndProbe>().is_clear);
}

}  // namespace
}  // namespace sigmaq
