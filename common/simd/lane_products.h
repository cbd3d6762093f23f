#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "common/simd/rounding.h"

// Pair groups that many lanes share. An *entry* of a tile is one number for each lane, side by side.
namespace sigmaq {

constexpr std::size_t kMostLanes = 16;

// Two vector registers of this machine.
std::size_t lane_count();

// Entry i of a tile lies `stride` × i entries from its first. A Number is a double or a Short. Tiles are
// aligned, and both they and the rows are used up to the next multiple of kMostLanes.
template <class Number>
struct SignedRow {
  const Number* numbers;
  bool is_odd;
};
void interleave(const SignedRow<double>* rows, std::size_t length, double* tile, std::size_t stride);
void interleave(const SignedRow<Short>* rows, std::size_t length, Short* tile, std::size_t stride);
// The reverse, which leaves zeros in the tile.
void take_out(double* tile, std::size_t stride, std::size_t length, double* rows, std::size_t row_stride);

// sums[i] += factor × x[i]
void add_scaled(double factor, const double* x, std::span<double> sums);

// A string that has a remainder.
struct Parent {
  std::uint32_t string;
  std::uint16_t removed;  // with a tile part's `removed`, it makes up a pair of orbitals
  std::uint8_t label;
  std::uint8_t is_odd;
};

// Pairs of one label have adjacent numbers.
struct PairMatrix {
  const std::uint32_t* numbers;  // by pair
  const double* const* rows;     // by number, and each by the other's number
};

// A member of a group is (pair's number << 32 | entry << 1 | 1 for a minus sign).
using LaneMember = std::uint64_t;
constexpr LaneMember lane_member(std::uint32_t number, std::uint32_t entry) {
  return LaneMember{number} << 32 | std::uint32_t(entry << 1);
}

constexpr std::size_t kMostSlots = 64;

// The strings of one label. Each has adjacent entries in some *slots*: one for each electron that the other
// spin may have lost. Entries count as if the tiles began with string 0, modulo 2³².
struct TilePart {
  std::uint32_t slots = 0;
  std::uint32_t summed_slots = 0;              // only the first so many are in the tile of sums
  std::uint32_t removed = 0;                   // of the first slot
  std::uint32_t first_entry = 0;               // in the tile of x
  std::uint32_t first_sum = 0;                 // in the tile of sums
  std::array<LaneMember, kMostSlots> steps{};  // from a string's member in the first slot to that in each
};

struct LaneGroups {
  std::span<const std::uint32_t> remainders;
  const std::uint64_t* start;  // by remainder, into the parents
  const Parent* parents;
  PairMatrix matrix;
  std::span<const TilePart> parts;  // by label
  const std::uint8_t* wanted;       // by string: so many of its first slots have sums
  // By entry of x: a bit for each lane that counts kUnmirroredFactor times.
  const std::uint16_t* unmirrored;
};

// The doubles of aligned scratch that each member of the largest group needs, and as many as kMostSlots more.
constexpr std::size_t kScratchForAMember = kMostLanes + 2;

// σ_t += Σ_s V[pair_t][pair_s] x_s in each lane of each group, for the members whose sums are wanted.
void multiply_lane_groups(const LaneGroups& groups, const double* x, double* sums, std::span<double> scratch);
void multiply_lane_groups(const LaneGroups& groups, const Short* x, double* sums, std::span<double> scratch);

}  // namespace sigmaq
