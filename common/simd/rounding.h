#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace sigmaq {

constexpr std::size_t kRoundedRun = 64;

// Numbers in 8 bits each, with one scale for the run.
struct RoundedRun {
  float scale;
  std::array<std::int8_t, kRoundedRun> steps;
};

constexpr std::size_t rounded_runs(std::size_t count) { return (count + kRoundedRun - 1) / kRoundedRun; }

// Packing what was unpacked gives the same runs again. Returns whether nothing was lost.
bool pack_runs(std::span<const double> values, RoundedRun* runs);
void unpack_runs(const RoundedRun* runs, std::span<double> values);

}  // namespace sigmaq
