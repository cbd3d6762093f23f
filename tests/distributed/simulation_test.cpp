#include "tests/distributed/simulation.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdlib>

namespace sigmaq {
namespace {

std::uint64_t setting(const char* variable, std::uint64_t otherwise) {
  const char* text = std::getenv(variable);
  return text == nullptr ? otherwise : std::stoull(text);
}

TEST(Simulation, NoScheduleOfFaultsLosesATaskOrABatchAssignsAWrongSliceOrHangs) {
  const std::uint64_t first = setting("SIGMAQ_FIRST_SEED", 0), count = setting("SIGMAQ_SCHEDULES", 1000);
  SimulatedRun total;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    const SimulatedRun run = simulate(seed);
    ASSERT_EQ(run.violation, "") << "replay with SIGMAQ_FIRST_SEED=" << seed << " SIGMAQ_SCHEDULES=1";
    total.messages += run.messages;
    total.faults += run.faults;
    total.remote_units += run.remote_units;
    total.remote_steps += run.remote_steps;
    total.losses += run.losses;
    total.stored_records += run.stored_records;
    total.repeated_records += run.repeated_records;
    total.job_failures += run.job_failures;
    total.seconds = std::max(total.seconds, run.seconds);
  }
  fmt::print(
      "{} schedules, {} messages, {} faults, {} units and {} steps from slaves, {} losses of shards, "
      "{} records streamed and {} repeated, "
      "{} excused failures, longest {:.0f} s\n",
      count, total.messages, total.faults, total.remote_units, total.remote_steps, total.losses,
      total.stored_records, total.repeated_records, total.job_failures, total.seconds);
  if (count < 100) return;
  EXPECT_GT(total.faults, count);
  EXPECT_GT(total.remote_units, count);
  EXPECT_GT(total.remote_steps, count);
  EXPECT_GT(total.losses, count / 20);
  EXPECT_GT(total.stored_records, count);
  EXPECT_GT(total.repeated_records, 0);
  EXPECT_LT(total.job_failures, count / 10);
}

TEST(Simulation, ASeedReplaysExactly) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) EXPECT_TRUE(simulate(seed) == simulate(seed));
  EXPECT_FALSE(simulate(1) == simulate(2));
}

}  // namespace
}  // namespace sigmaq
