#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <span>

namespace sigmaq {

constexpr std::size_t kRoundedRun = 64;

// Numbers in 8 bits each, with one scale for the run, which is a power of two.
struct RoundedRun {
  float scale;
  std::array<std::int8_t, kRoundedRun> steps;
};

constexpr std::size_t rounded_runs(std::size_t count) { return (count + kRoundedRun - 1) / kRoundedRun; }

// The least power of two that takes a run's largest number in 127 steps, or 0 for one that is negligible.
constexpr double scale_of_run(double largest) {
  constexpr std::uint64_t kMantissa = (std::uint64_t{1} << 52) - 1;
  const auto power =
      __builtin_bit_cast(double, (__builtin_bit_cast(std::uint64_t, largest / 127) + kMantissa) & ~kMantissa);
  return largest > 1e-30 ? float(power) : 0;
}

// Of a number over its run's scale. What is not finite is lost.
constexpr int nearest_step(double steps) {
  const double shifted = steps + 128.5;
  return int(shifted > 0 && shifted < 256 ? shifted : 128) - 128;
}

// Packing what was unpacked gives the same runs again. Returns whether nothing was lost.
bool pack_runs(std::span<const double> values, RoundedRun* runs);
void unpack_runs(const RoundedRun* runs, std::span<double> values);

// values += factor × the numbers of the runs
void add_runs(const RoundedRun* runs, double factor, std::span<double> values);

// A precise vector is a sum of rounded *layers*, each of which holds about 8 bits of what the earlier ones
// left. So many hold all that a double does.
constexpr int kExactLayers = 7;

// Packs the next layer of `rest`, and takes it away from that.
void peel_layer(std::span<double> rest, RoundedRun* runs);

// The upper half of a float, which holds any rounded number exactly and needs no scale.
using Short = std::uint16_t;

inline double widened(Short number) { return std::bit_cast<float>(std::uint32_t{number} << 16); }
inline double widened(double number) { return number; }

void shorten_runs(std::span<const RoundedRun> runs, Short* numbers);

// In a folded sector, the weight of a determinant that is its own mirror image over that of any other.
constexpr double kUnmirroredFactor = std::numbers::sqrt2;

}  // namespace sigmaq
