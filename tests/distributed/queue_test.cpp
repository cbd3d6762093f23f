#include "taskserver/queue.h"

#include <gmock/gmock.h>

namespace sigmaq {
namespace {

// A master without local work, and groups that do only what a test tells them to.
class Scenario : public testing::Test {
 protected:
  static constexpr PeerId kMasterId = 100;

  void join(PeerId group, std::uint32_t threads) {
    groups[group] = {0, "node", 1, threads, 1, true, "", {}, 0};
  }

  void open_round(std::uint32_t units = 100) {
    master.job = {1, "kind", {}};
    master.round = {master.round.number + 1, units, {}, 0, UnitSet::all(units)};
    exchange();
  }

  // Everybody reports, and the groups take up their orders.
  void exchange() {
    Mail out;
    master.sequence = ++sequence;
    queue.receive({kMasterId, master}, now, out);
    for (auto& [id, report] : groups) {
      report.sequence = ++sequence;
      queue.receive({id, report}, now, out);
    }
    queue.advance(now, out);
    for (const Envelope& envelope : out) {
      if (const auto* order = std::get_if<MasterOrder>(&envelope.message)) master_order = *order;
      const auto* order = std::get_if<GroupOrder>(&envelope.message);
      if (order != nullptr && order->task && groups.contains(envelope.peer))
        groups[envelope.peer].activity = {Phase::kRunning, *order->task, {}};
    }
  }

  void wait_until(Seconds time) {
    while (now < time) {
      now = std::min(time, now + 0.5);
      exchange();
    }
  }

  void finish(PeerId group) {
    Activity& activity = groups[group].activity;
    activity = {Phase::kDone, activity.task, {{activity.task.units, {}}}};
    exchange();
    for (const Offer& offer : master_order.offers) master.round.missing.remove(offer.task.units);
    exchange();
  }

  // Groups 1 and 2 take so many seconds for a unit.
  void run_round(double first_pace, double second_pace, std::uint32_t units = 100) {
    open_round(units);
    std::array ends = {std::pair(now + first_pace * units_of(1).size(), 1),
                       std::pair(now + second_pace * units_of(2).size(), 2)};
    std::ranges::sort(ends);
    for (const auto& [time, group] : ends) {
      wait_until(time);
      finish(group);
    }
  }

  UnitRange units_of(PeerId group) { return groups[group].activity.task.units; }

  Queue queue{0, 1000};
  MasterReport master;
  MasterOrder master_order;
  std::map<PeerId, GroupReport> groups;
  std::uint64_t sequence = 0;
  Seconds now = 0;
};

TEST_F(Scenario, TheFirstRoundIsSharedByThreads) {
  join(1, 1);
  join(2, 3);
  open_round();
  EXPECT_EQ(units_of(1), (UnitRange{0, 25}));
  EXPECT_EQ(units_of(2), (UnitRange{25, 100}));
}

TEST_F(Scenario, SharesFollowMeasuredSpeedThoughRoundsDifferInSizeAndCost) {
  join(1, 1);
  join(2, 1);
  for (int round = 1; round <= 8; ++round) run_round(0.01 * round, 0.018 * round, round % 2 == 0 ? 100 : 250);
  EXPECT_NEAR(units_of(1).size(), 64, 3);
}

TEST_F(Scenario, NoiseDoesNotMoveTheShares) {
  join(1, 1);
  join(2, 1);
  for (int round = 0; round < 20; ++round) {
    run_round(round % 2 == 0 ? 0.11 : 0.1, round % 2 == 0 ? 0.1 : 0.11);
    EXPECT_EQ(units_of(1), (UnitRange{0, 50}));
  }
}

TEST_F(Scenario, BuildingAnIndexInTheFirstRoundIsNotTakenForSlowness) {
  join(1, 1);
  join(2, 1);
  run_round(0.1, 0.19);
  open_round();
  EXPECT_EQ(units_of(1), (UnitRange{0, 50}));
}

TEST_F(Scenario, TasksOfASilentGroupReturnToTheQueue) {
  join(1, 1);
  open_round();
  groups.clear();
  wait_until(9.5);
  EXPECT_EQ(queue.status(now).jobs.at(0).units_queued, 0U);
  wait_until(10.5);
  EXPECT_EQ(queue.status(now).jobs.at(0).units_queued, 100U);
}

TEST_F(Scenario, AStragglersShareIsSplitAmongTheIdleOnceItIsOverdue) {
  for (const PeerId group : {1, 2, 3}) join(group, 1);
  open_round(90);
  wait_until(100);
  finish(1);
  finish(2);
  wait_until(199);
  EXPECT_EQ(units_of(1), (UnitRange{0, 30}));
  wait_until(201);
  EXPECT_EQ(units_of(1), (UnitRange{60, 75}));
  EXPECT_EQ(units_of(2), (UnitRange{75, 90}));
}

TEST_F(Scenario, GroupsThatDiedTogetherAreNotBlamedOnTheTaskThatFindsThemDead) {
  for (PeerId group = 1; group <= 8; ++group) join(group, 1);
  open_round(1);
  groups.clear();
  Mail out;
  for (int dead = 0; dead < 8; ++dead) {
    const auto left = queue.status(now).groups;
    const auto holder =
        std::ranges::find_if(left, [](const GroupStatus& group) { return group.units.size() != 0; });
    ASSERT_NE(holder, left.end());
    queue.receive({holder->peer.id, Goodbye{.lost = true}}, now, out);
    queue.advance(now += 0.01, out);
  }
  wait_until(10);
  EXPECT_EQ(master_order.failure, "");
}

TEST_F(Scenario, AResultOfAnEarlierRoundIsNotOffered) {
  join(1, 1);
  open_round();
  const Activity late{Phase::kDone, groups[1].activity.task, {{{0, 100}, {}}}};
  finish(1);
  open_round();
  groups[1].activity = late;
  exchange();
  EXPECT_TRUE(master_order.offers.empty());
}

TEST_F(Scenario, AJobTooLargeForTheServerIsRefusedBeforeAnyOfItIsStored) {
  join(1, 1);
  master.job = {1, "kind", {{{1, 2}, 1 << 20}}};
  exchange();
  EXPECT_THAT(master_order.failure, testing::HasSubstr("needs 1 MiB"));
  EXPECT_EQ(queue.status(now).stored_bytes, 0U);
}

}  // namespace
}  // namespace sigmaq
