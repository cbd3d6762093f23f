#include "master/selection/guard_states.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/chemistry/random_problems.h"

namespace sigmaq {
namespace {

struct Level {
  double energy;
  double gain;
  int multiplicity = 1;
};

// With `orbitals` half filled. Every state is spread evenly over the configurations.
IrrepSpace space_with(const std::vector<Level>& levels, int orbitals = 4, std::size_t group = 0) {
  IrrepSpace space{.group = group, .weights = std::vector(levels.size(), 1.0)};
  space.wave_function.determinants =
      samples::list_of(samples::full_space({std::vector<int>(orbitals)}, orbitals / 2, orbitals / 2));
  for (const auto [energy, gain, multiplicity] : levels) {
    space.wave_function.states.push_back({energy, std::vector(space.size(), 1 / std::sqrt(space.size()))});
    IrrepSpace::State& state = space.states.emplace_back();
    state.solved.energy = energy;
    state.solved.spin_squared = (multiplicity * multiplicity - 1) / 4.0;
    state.screened.gain = gain;
    state.pt2.value = -gain;
  }
  return space;
}

std::vector<bool> marks(const IrrepSpace& space, bool IrrepSpace::State::*mark) {
  std::vector<bool> found;
  found.reserve(space.states.size());
  for (const IrrepSpace::State& state : space.states) found.push_back(state.*mark);
  return found;
}

using testing::ElementsAre;

TEST(GuardStates, TheStateThatEndsLowestIsWantedAndACloseOneIsKept) {
  std::vector spaces{space_with({{-1.00, 0.01}, {-0.98, 0.04}, {-0.50, 0.02}})};
  judge_states(spaces, 1, -1.02);
  EXPECT_THAT(marks(spaces[0], &IrrepSpace::State::is_wanted), ElementsAre(false, true, false));
  EXPECT_THAT(marks(spaces[0], &IrrepSpace::State::is_needed), ElementsAre(true, true, false));
  EXPECT_TRUE(follow_needed_states(spaces, 1));
  EXPECT_EQ(spaces[0].states.size(), 2);
}

TEST(GuardStates, ADriftingEstimateKeepsGuardsThatASteadyOneDrops) {
  for (const double drift : {0.0, 0.1}) {
    std::vector spaces{space_with({{-1.00, 0.01}, {-0.95, 0.01}})};
    judge_states(spaces, 1, -1.01 + drift);
    EXPECT_EQ(spaces[0].states[1].is_needed, drift > 0);
  }
}

TEST(GuardStates, MoreAreAddedWhileTheHighestMightStillFallBelowTheWanted) {
  std::vector spaces{space_with({{-1.00, 0.01}, {-0.95, 0.06}})};
  judge_states(spaces, 1, -1.01);
  follow_needed_states(spaces, 1);
  EXPECT_TRUE(spaces[0].has_new_guards);
  EXPECT_EQ(spaces[0].weights.size(), 4);
}

TEST(GuardStates, ALabelThatLiesFarAboveIsGivenUp) {
  std::vector spaces{space_with({{-0.5, 0.01}}), space_with({{-1.0, 0.01}, {0, 0.01}})};
  judge_states(spaces, 1, -1.01);
  EXPECT_FALSE(follow_needed_states(spaces, 1));
  ASSERT_EQ(spaces.size(), 1);
  EXPECT_EQ(spaces[0].states[0].solved.energy, -1);
}

TEST(GuardStates, AFerromagnetInASmallSpaceDoesNotEndTheSearchForLowerSpins) {
  std::vector spaces{space_with({{-1.0, 0, 5}, {-0.5, 0.01, 1}})};
  judge_states(spaces, 1, -1);
  EXPECT_TRUE(follow_needed_states(spaces, 1, 1));
  EXPECT_TRUE(spaces[0].states[1].is_needed);
}

TEST(GuardStates, OfASpinLadderOnlyLowerSpinsNeedGuarding) {
  std::vector above{space_with({{-1.000, 0.03, 1}, {-0.999, 0.03, 3}}, 8)};
  judge_states(above, 1, -1.03);
  EXPECT_FALSE(above[0].states[1].is_needed);
  std::vector below{space_with({{-1.000, 0.03, 3}, {-0.999, 0.03, 1}}, 8)};
  judge_states(below, 1, -1.03);
  EXPECT_TRUE(below[0].states[1].is_needed);
}

TEST(GuardStates, EachGroupHasItsOwnRootsAndBounds) {
  std::vector spaces{space_with({{-1.0, 0.01}, {-0.8, 0.01}}), space_with({{-0.5, 0.01, 3}}, 4, 1)};
  judge_states(spaces, 1, {});
  EXPECT_THAT(marks(spaces[0], &IrrepSpace::State::is_wanted), ElementsAre(true, false));
  EXPECT_TRUE(spaces[1].is_wanted());
  const std::vector bounds = bounds_on_wanted_states(spaces, {{.mean_field = -0.9}, {.mean_field = -0.4}});
  EXPECT_THAT(bounds, ElementsAre(testing::Field(&UpperBound::energy, -0.9),
                                  testing::Field(&UpperBound::energy, -0.4)));
}

TEST(GuardStates, TheStateWhosePt2LagsGetsMoreSay) {
  std::vector spaces{space_with({{-1.0, 0.01}, {-0.8, 0.02}})};
  judge_states(spaces, 2, {});
  balance(spaces);
  EXPECT_GT(spaces[0].weights[1], 2 * spaces[0].weights[0]);
}

}  // namespace
}  // namespace sigmaq
