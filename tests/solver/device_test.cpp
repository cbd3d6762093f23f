#include <deque>

#include "common/jobs/shard_job.h"
#include "tests/device/test_device.h"
#include "tests/solver/random_solves.h"
#include "tests/support/temporary_folder.h"

namespace sigmaq::samples {
namespace {

using testing::Contains;
using testing::HasSubstr;

Solution solve_with(DeviceAccess& device, const Problem& problem, SolveOptions options = everything()) {
  const std::unique_ptr<Executor> executor = make_local_executor();
  return solve(problem,
               {.resources = kAmpleForAMaster,
                .placement = Placement::kHere,
                .executor = *executor,
                .device = &device},
               std::move(options));
}

TEST(DeviceVectors, GiveTheStatesOfTheCores) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const auto [list, problem] = random_problem(seed);
    WatchedAccess device(tested_choice());
    const Solution found = solve_with(device, problem);
    EXPECT_EQ(found.costs.statistics.device.vectors, found.costs.products) << device.notes.back();
    expect_same(found, solve_here(problem));
    expect_eigenstates(problem, found.wave_function);
  }
}

TEST(DeviceVectors, ADeviceThatFailsErrsOrFillsUpAtAnyMomentCostsOnlyTime) {
  const auto [list, problem] = random_problem(1);
  const Solution expected = solve_here(problem);
  for (const char* kind : {"FAILS_AT", "ERRS_AT", "FULL_AT"})
    for (const double loop : {40, 90, 700}) {
      SCOPED_TRACE(std::string(kind) + " " + std::to_string(loop));
      const EmulatedWith fault(kind, loop);
      WatchedAccess device;
      expect_same(solve_with(device, problem), expected);
      EXPECT_THAT(device.notes, Contains(HasSubstr("has failed")));
    }
}

TEST(DeviceVectors, TheCoresGoOnFromTheCheckpointOfADeviceUnlessThatHasErred) {
  const auto [list, problem] = random_problem(1);
  const Solution expected = solve_here(problem);
  for (const bool errs : {false, true}) {
    const TemporaryFolder folder;
    const EmulatedWith fault(errs ? "ERRS_AT" : "FAILS_AT", 700);
    WatchedAccess device;
    SolveOptions options = everything();
    options.checkpoint = folder.path();
    const Solution found = solve_with(device, problem, options);
    expect_same(found, expected);
    EXPECT_EQ(found.costs.resumed_iterations == 0, errs);
  }
}

TEST(DeviceVectors, ADeviceThatErrsDoesNotCostTheWorkInACheckpoint) {
  const auto [list, problem] = random_problem(1);
  const TemporaryFolder folder;
  SolveOptions options = everything();
  options.checkpoint = folder.path();
  const Solution expected = solve_here(problem, options);

  Problem tighter = problem;
  tighter.states.tolerance /= 10;
  const EmulatedWith fault("ERRS_AT", 1);
  WatchedAccess device;
  const Solution found = solve_with(device, tighter, options);
  EXPECT_THAT(device.notes, Contains(HasSubstr("has failed")));
  expect_same(found, expected);
  EXPECT_LT(found.costs.products, expected.costs.products * 3 / 4);
}

TEST(DeviceVectors, TheCoresStillFollowTheGuessAfterAFailure) {
  auto [list, problem] = random_problem(1);
  problem.states.roots = 3;
  WaveFunction third = solve_here(problem).wave_function;
  third.states.erase(third.states.begin(), third.states.begin() + 2);
  problem.states.roots = 1;
  SolveOptions options{.guess = std::make_shared<WaveFunction>(third), .follows_guess = true};
  const double expected = solve_here(problem, options).states.at(0).energy;
  ASSERT_GT(expected, solve_here(problem).states.at(0).energy + 1e-3);
  const EmulatedWith fault("FAILS_AT", 40);
  WatchedAccess device;
  EXPECT_NEAR(solve_with(device, problem, options).states.at(0).energy, expected, 1e-9);
  EXPECT_THAT(device.notes, Contains(HasSubstr("has failed")));
}

TEST(DeviceVectors, WhatDoesNotFitIsLeftToTheCores) {
  const auto [list, problem] = random_problem(2);
  const EmulatedWith memory("BYTES", 1e6);
  WatchedAccess device;
  expect_same(solve_with(device, problem), solve_here(problem));
  EXPECT_THAT(device.notes, testing::ElementsAre(HasSubstr("does not fit")));
}

// The first group has none, and the others one for each rank.
struct ClusterWithDevices {
  explicit ClusterWithDevices(DeviceChoice choice) {
    for (const int seats : {1, 2, 1}) cluster.add(seats);
    cluster.factory_of = [this, choice](Seat seat) -> WorkerFactory {
      if (seat.holder == 1) return prepare_worker;
      return with_device(prepare_worker, devices.emplace_back(choice));
    };
  }

  std::deque<WatchedAccess> devices;
  PretendCluster cluster;
};

TEST(DeviceVectors, RanksWithAndWithoutDevicesShareASolveAndSurviveALoss) {
  for (unsigned seed = 10; seed < 16; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const auto [list, problem] = random_problem(seed);
    ClusterWithDevices mixed(tested_choice());
    mixed.cluster.before_step = [&] {
      if (mixed.cluster.steps == 30) mixed.cluster.lose(seed);
    };
    expect_same(solve_on(mixed.cluster, problem), solve_here(problem));
    EXPECT_THAT(mixed.cluster.distrusted, testing::IsEmpty());
    EXPECT_THAT(mixed.devices.front().notes, testing::ElementsAre(HasSubstr("computing on")));
  }
}

TEST(DeviceVectors, ARankWhoseDeviceFailsOrErrsGoesOnWithItsCores) {
  const auto [list, problem] = random_problem(1);
  const Solution expected = solve_here(problem);
  for (const char* kind : {"FAILS_AT", "ERRS_AT"}) {
    const EmulatedWith fault(kind, 400);
    ClusterWithDevices mixed(DeviceChoice::kEmulated);
    expect_same(solve_on(mixed.cluster, problem), expected);
    EXPECT_EQ(mixed.cluster.size(), 3U);
    EXPECT_THAT(mixed.devices.front().notes, Contains(HasSubstr("has failed")));
  }
}

}  // namespace
}  // namespace sigmaq::samples
