#include "master/resident/division.h"

#include <gtest/gtest.h>

#include "tests/chemistry/random_problems.h"

namespace sigmaq {
namespace {

// All rows need 1,000 bytes, or 500 if tight, of which 400 can go to disk. Each seat needs 100 besides.
class Dividing : public testing::Test {
 protected:
  void add(std::vector<Resources> seats, HolderPace pace = {}, bool is_own = false) {
    applicants.push_back({{applicants.size() + 1, "", std::move(seats), is_own}, pace});
  }

  std::optional<Division> divide(bool may_spill = false) const {
    const auto need = [](bool is_tight, int) { return SeatMemory{100, is_tight ? 500.0 : 1000.0, 450, 400}; };
    return divide_rows(applicants, need, RowCosts(space, space), 10, may_spill);
  }

  std::vector<int> percentages() const {
    std::vector<int> shares;
    const Division division = divide().value();
    shares.reserve(division.members.size());
    for (const Division::Member& member : division.members)
      shares.push_back(int(std::lround(100 * (member.to() - member.from))));
    return shares;
  }

  Space space = samples::full_space({std::vector<int>(8)}, 4, 3);
  std::vector<Applicant> applicants;
};

TEST_F(Dividing, SharesFollowThreadsAndSpeeds) {
  add({{2, 9000}, {4, 9000}});
  add({{4, 9000}}, {.speed = 0.5});
  EXPECT_EQ(percentages(), (std::vector{75, 25}));
  EXPECT_NEAR(divide().value().members[0].ends[0], 0.25, 1e-4);
}

TEST_F(Dividing, AFarGroupGetsLessOrNothing) {
  add({{1, 9000}});
  add({{1, 9000}}, {.delay = 4});
  EXPECT_EQ(percentages(), (std::vector{70, 30}));
  applicants[1].pace.delay = 11;
  EXPECT_EQ(percentages(), std::vector{100});
}

TEST_F(Dividing, NoSeatGetsMoreThanItCanHold) {
  add({{1, 200}});
  add({{1, 50}});
  add({{1, 550}}, {.speed = 0.01});
  EXPECT_EQ(percentages(), (std::vector{20, 80}));
  EXPECT_TRUE(divide().value().is_tight);
}

TEST_F(Dividing, OnlyTheMasterSpillsToDiskAndOnlyIfItMust) {
  add({{1, 250}});
  EXPECT_FALSE(divide(true));
  applicants[0].holder.is_own = true;
  EXPECT_FALSE(divide());
  EXPECT_TRUE(divide(true).value().spills);
  add({{1, 500}});
  EXPECT_FALSE(divide(true).value().spills);
}

TEST(Moving, ASmallGainPaysOnlyInALongSolve) {
  EXPECT_TRUE(is_worth_moving(2, 1, {3}));
  EXPECT_FALSE(is_worth_moving(1.2, 1, {3}));
  EXPECT_TRUE(is_worth_moving(1.2, 1, {50}));
  EXPECT_FALSE(is_worth_moving(1.05, 1, {5000}));
}

TEST(Moving, MustPayForTheRootsThatItSendsAndTheProbeThatItRepeats) {
  EXPECT_FALSE(is_worth_moving(2, 1, {.iterations = 3, .functions_of_roots = 1e10}));
  EXPECT_FALSE(is_worth_moving(1.2, 1, {.iterations = 50, .unlogged_products = 30}));
  EXPECT_TRUE(is_worth_moving(3, 1, {.iterations = 50, .unlogged_products = 30}));
}

}  // namespace
}  // namespace sigmaq
