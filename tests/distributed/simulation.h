#pragma once

#include <cstdint>
#include <string>

namespace sigmaq {

struct SimulatedRun {
  std::string violation;  // empty when all went well
  std::uint64_t messages = 0;
  std::uint64_t faults = 0;
  std::uint64_t remote_units = 0;
  std::uint64_t remote_steps = 0;
  std::uint64_t losses = 0;            // of shards
  std::uint64_t stored_records = 0;    // of streams
  std::uint64_t repeated_records = 0;  // which came again after a master had died
  std::uint64_t job_failures = 0;      // each excused by a faulty group, and followed by a new master
  double seconds = 0;
  bool operator==(const SimulatedRun&) const = default;
};

// Runs the real queue, relay and clients through the schedule of faults that `seed` fixes.
SimulatedRun simulate(std::uint64_t seed);

}  // namespace sigmaq
