#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace sigmaq {

// Rows of vectors are aligned to a cache line and padded to a multiple of this many numbers.
constexpr std::size_t kRowPadding = 8;
constexpr std::size_t kWidestTile = 32;

constexpr std::size_t padded(std::size_t count) {
  return (count + kRowPadding - 1) / kRowPadding * kRowPadding;
}

struct Link {
  std::uint32_t source;
  std::uint32_t value;  // a place in SparseRows::values
};

// A sparse matrix whose pattern is fixed and whose values can be exchanged.
struct SparseRows {
  const std::uint64_t* start;
  const Link* links;
  const double* values;
};

struct Lane {
  const double* source;
  double* target;
  double sign;
  std::size_t length;  // of the target; up to the longest in the tile may be written
};

// target += sign × matrix × source for each lane. Lanes are transposed into tiles, so that one link is one
// multiply-add across them. `tile` holds padded(source_length) × kWidestTile numbers.
void multiply_lanes(const SparseRows& matrix, std::span<const Lane> lanes, std::size_t source_length,
                    double* tile);

// target row i += Σ value × source row, over the first lengths[i] columns.
void multiply_rows(const SparseRows& matrix, std::span<const std::size_t> lengths, const double* source,
                   std::size_t source_stride, double* target, std::size_t target_stride);

}  // namespace sigmaq
