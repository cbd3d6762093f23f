#include "master/selection/extrapolation.h"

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

TEST(Extrapolation, AStraightLineIsFollowedToItsEnd) {
  EXPECT_NEAR(
      extrapolate(steps_on([](double pt2) { return -76 - 0.9 * pt2; })).value_or(EnergyEstimate()).value, -76,
      1e-12);
}

TEST(Extrapolation, TheUncertaintyCoversABend) {
  const auto estimate =
      extrapolate(steps_on([](double pt2) { return -76 - pt2 + 3 * pt2 * pt2; })).value_or(EnergyEstimate());
  EXPECT_GT(std::abs(estimate.value + 76), 1e-5);
  EXPECT_LT(std::abs(estimate.value + 76), estimate.error);
  EXPECT_LT(estimate.error, 5e-4);
}

TEST(Extrapolation, TwoStepsAreTooFew) {
  EXPECT_FALSE(extrapolate(std::vector<SelectionStep::State>{{-1, {-0.2, 0}}, {-1.1, {-0.1, 0}}}));
}

TEST(Extrapolation, StatesThatCrossKeepTheirOwnHistory) {
  const std::vector<SelectionStep> steps{{10, {{-2.0, {}, 0, 3}, {-1.9, {}, 0, 1}}},
                                         {20, {{-2.2, {}, 0, 1}, {-2.1, {}, 0, 3}}}};
  EXPECT_EQ(history_of(steps, 0).front().energy, -1.9);
  EXPECT_EQ(history_of(steps, 1).front().energy, -2.0);
}

}  // namespace
}  // namespace sigmaq
