#include "master/selection/extrapolation.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

namespace sigmaq {
namespace {

std::vector<SelectionStep::State> steps_on(const std::function<double(double)>& energy_at) {
  std::vector<SelectionStep::State> history;
  for (const double pt2 : {-0.3, -0.016, -0.008, -0.004, -0.002})
    history.push_back({energy_at(pt2), {pt2, 0}});
  return history;
}

double straight(double pt2) { return -76 - 0.9 * pt2; }

EnergyEstimate estimate_of(const Extrapolation& found) { return found.full_ci.value_or(EnergyEstimate()); }

TEST(Extrapolation, AStraightLineIsFollowedToItsEnd) {
  EXPECT_NEAR(estimate_of(extrapolate(steps_on(straight))).value, -76, 1e-12);
}

TEST(Extrapolation, TheUncertaintyCoversABend) {
  const EnergyEstimate estimate =
      estimate_of(extrapolate(steps_on([](double pt2) { return -76 - pt2 + 3 * pt2 * pt2; })));
  EXPECT_GT(std::abs(estimate.value + 76), 1e-5);
  EXPECT_LT(std::abs(estimate.value + 76), estimate.error);
  EXPECT_LT(estimate.error, 5e-4);
}

TEST(Extrapolation, ASteepLineIsUncertainAndAVerySteepOneIsNotFollowed) {
  EXPECT_GT(estimate_of(extrapolate(steps_on([](double pt2) { return -76 - 2 * pt2; }))).error, 0.002);
  EXPECT_THAT(extrapolate(steps_on([](double pt2) { return -76 - 5 * pt2; })).why_not,
              testing::HasSubstr("still changes"));
}

TEST(Extrapolation, AFirstStepThatLackedTheStateIsLeftOut) {
  std::vector<SelectionStep::State> history = steps_on(straight);
  history[1].energy += 0.5;
  EXPECT_NEAR(estimate_of(extrapolate(history)).value, -76, 1e-12);
  history[2].energy += 0.25;
  EXPECT_THAT(extrapolate(history).why_not, testing::HasSubstr("still changes"));
}

TEST(Extrapolation, TwoStepsGiveAWideUncertaintyAndOneGivesNothing) {
  const std::vector<SelectionStep::State> history = steps_on(straight);
  EXPECT_GT(estimate_of(extrapolate(std::span(history).last(2))).error,
            5 * estimate_of(extrapolate(history)).error);
  EXPECT_THAT(extrapolate(std::span(history).last(1)).why_not, testing::HasSubstr("too few steps"));
}

TEST(Extrapolation, APt2ThatGrowsShowsThatItWasBlind) {
  std::vector<SelectionStep::State> history = steps_on(straight);
  history[3].pt2.value = -0.001;
  EXPECT_THAT(extrapolate(history).why_not, testing::HasSubstr("has grown"));
}

TEST(Extrapolation, NoneIsGivenWhileMuchOfTheStateLiesOutside) {
  std::vector<SelectionStep::State> history = steps_on(straight);
  history[3].gap = 0.02;
  EXPECT_THAT(extrapolate(history).why_not, testing::HasSubstr("9% of it lies outside"));
}

TEST(Extrapolation, ABoundJustBelowWidensTheUncertaintyAndOneFarBelowRefutesIt) {
  const double alone = estimate_of(extrapolate(steps_on(straight))).error;
  EXPECT_EQ(estimate_of(extrapolate(steps_on(straight), {-75.9})).error, alone);
  EXPECT_GT(estimate_of(extrapolate(steps_on(straight), {-76 - alone})).error, 1.4 * alone);
  const Extrapolation refuted = extrapolate(steps_on(straight), Evidence{.higher_spin = -76.1}.bound_on(0));
  EXPECT_FALSE(refuted.full_ci);
  EXPECT_EQ(refuted.why_not, "a mean field of higher spin lies lower, at -76.100000");
}

TEST(Extrapolation, ATrialThatHeadsLowerWidensTheUncertaintyButRefutesNothing) {
  Evidence evidence;
  evidence.add_start({-75.5, -75.9}, {-75.6, -76.1});
  const EnergyEstimate found = estimate_of(extrapolate(steps_on(straight), evidence.bound_on(0)));
  EXPECT_NEAR(found.value, -76, 1e-9);
  EXPECT_NEAR(found.error, 0.1, 1e-3);
}

TEST(Extrapolation, AVanishingPt2DoesNotOutweighABound) {
  EXPECT_FALSE(
      extrapolate(std::vector<SelectionStep::State>{{-1, {0, 0}}}, {-1.001, "a mean field"}).full_ci);
}

TEST(Extrapolation, AnExcitationEnergyWithPt2IsUncertainByItsDistanceFromTheExtrapolatedOne) {
  SelectionHistory history{.states = {{}, {}}};
  for (const double pt2 : {-0.04, -0.02, -0.01})
    history.steps.push_back({0, {{-1 - pt2, {pt2, 0}, 0, 1}, {-0.5 - 1.2 * pt2, {pt2, 0}, 0, 3}}});
  add_estimates(history, std::vector<UpperBound>(2));
  EXPECT_FALSE(history.states[0].excitation_with_pt2);
  EXPECT_NEAR(history.states[1].excitation_in_full_ci.value_or(EnergyEstimate()).value, 0.5, 1e-12);
  const EnergyEstimate with_pt2 = history.states[1].excitation_with_pt2.value_or(EnergyEstimate());
  EXPECT_NEAR(with_pt2.value, 0.502, 1e-12);
  EXPECT_GT(with_pt2.error, 0.002);
}

TEST(Extrapolation, StatesThatCrossKeepTheirOwnHistory) {
  const std::vector<SelectionStep> steps{{10, {{-2.0, {}, 0, 3}, {-1.9, {}, 0, 1}}},
                                         {20, {{-2.2, {}, 0, 1}, {-2.1, {}, 0, 3}}}};
  EXPECT_EQ(history_of(steps, 0).front().energy, -1.9);
  EXPECT_EQ(history_of(steps, 1).front().energy, -2.0);
}

}  // namespace
}  // namespace sigmaq
