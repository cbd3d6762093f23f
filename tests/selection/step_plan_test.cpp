#include "master/selection/step_plan.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <vector>

namespace sigmaq {
namespace {

std::vector<std::size_t> sizes_from(std::size_t size, const SizeSeries& series) {
  std::vector<std::size_t> sizes{size};
  while (sizes.back() < series.limit) sizes.push_back(series.after(sizes.back()));
  return sizes;
}

TEST(Sizes, GrowByOneFactorAndEndAtTheLimit) {
  const std::vector<std::size_t> sizes = sizes_from(300, {.limit = 1000000});
  EXPECT_EQ(sizes.back(), 1000000);
  for (std::size_t k = 1; k < sizes.size(); ++k)
    EXPECT_NEAR(double(sizes[k]) / double(sizes[k - 1]), 2.46, 0.02);
}

TEST(Sizes, LieCloserWhereOneConfigurationTakesMuchOfTheRoom) {
  const SizeSeries series{.least = 252, .limit = 1000};
  EXPECT_EQ(sizes_from(252, series).size(), 4);
  EXPECT_GE(series.for_extrapolation().front(), 251);
}

TEST(StepPlan, OnlyAStepThatMayBeTheLastIsSolvedPrecisely) {
  BeforeStep facts{.size = 4000, .sizes = {.limit = 10000}, .expected_pt2 = 1e-2, .tolerance = 1e-7};
  EXPECT_EQ(plan_step(facts).tolerance, 1e-3);
  EXPECT_EQ(plan_step(facts).growth, 2.5);
  facts.is_full = true;
  EXPECT_EQ(plan_step(facts).phase, Phase::kFinishing);
  EXPECT_EQ(plan_step(facts).tolerance, 1e-7);
  EXPECT_EQ(plan_step(facts).growth, 1);
  facts.is_trial = true;
  EXPECT_EQ(plan_step(facts).tolerance, 1e-3);
}

TEST(StepPlan, EverySelectionSearchesOnceForLowerStatesAfterItsGuardsAreGone) {
  for (const std::size_t limit : {10000, 500000, 500001, 30000000}) {
    int searches = 0;
    for (const std::size_t size : sizes_from(1000, {.limit = limit}))
      searches +=
          int(plan_step({.size = size, .sizes = {.limit = limit}, .is_full = size == limit}).searches);
    EXPECT_EQ(searches, 1) << limit;
  }
}

TEST(StepPlan, GuardsMayOutgrowATinyLimit) {
  const StepPlan plan = plan_step({.phase = Phase::kFindingStates, .size = 600, .sizes = {.limit = 100}});
  EXPECT_GT(plan.growth, 2);
  EXPECT_TRUE(plan.leaves_room_for_guards);
}

TEST(StepPlan, AStartThatFillsTheRoomDoesNotShrink) {
  const StepPlan plan = plan_step({.phase = Phase::kFindingStates, .size = 90000, .sizes = {.limit = 100}});
  EXPECT_EQ(plan.growth, 1);
  EXPECT_FALSE(plan.leaves_room_for_guards);
}

TEST(NextAction, NewGuardsAreSolvedForBeforeTheSpaceGrows) {
  EXPECT_EQ(next_action({.phase = Phase::kFindingStates, .has_new_guards = true, .has_guards = true}),
            StepAction::kSolveWithNewGuards);
}

TEST(NextAction, GuardsStayUntilTheyAreOutrunOrOutOfRoom) {
  const AfterStep guarded{.phase = Phase::kFindingStates, .has_guards = true};
  EXPECT_EQ(next_action(guarded), StepAction::kGrowWithGuards);
  for (bool AfterStep::*const lacking :
       {&AfterStep::has_guards, &AfterStep::leaves_room_for_guards, &AfterStep::can_grow}) {
    AfterStep facts = guarded;
    facts.*lacking = false;
    EXPECT_EQ(next_action(facts), StepAction::kDismissGuards);
  }
}

TEST(NextAction, ASmallPt2EndsNothingWhileTheStateIsDoubted) {
  EXPECT_EQ(next_action({.phase = Phase::kFinishing, .is_accurate = true}), StepAction::kFinish);
  EXPECT_EQ(next_action({.phase = Phase::kFinishing, .is_accurate = true, .is_doubted = true}),
            StepAction::kGrow);
  EXPECT_EQ(
      next_action(
          {.phase = Phase::kFindingStates, .has_guards = true, .is_accurate = true, .is_doubted = true}),
      StepAction::kGrowWithGuards);
}

TEST(NextAction, ASpaceThatTurnsOutToBeTheLastIsSolvedAgain) {
  EXPECT_EQ(next_action({.phase = Phase::kGrowing, .is_accurate = true}), StepAction::kSolvePrecisely);
  EXPECT_EQ(next_action({.phase = Phase::kGrowing, .can_grow = false}), StepAction::kSolvePrecisely);
  EXPECT_EQ(next_action({.phase = Phase::kFinishing, .can_grow = false}), StepAction::kFinish);
}

}  // namespace
}  // namespace sigmaq
