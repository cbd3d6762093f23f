#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "common/simd/rounding.h"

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

// A Number is a double or a Short.
template <class Number>
struct Lane {
  const Number* source;
  double* target;
  double sign;
  std::size_t length;                 // of the target; up to the longest in the tile may be written
  std::size_t unmirrored = SIZE_MAX;  // the place in the source that counts kUnmirroredFactor times
};

// target += sign × matrix × source for each lane. Lanes are transposed into tiles, so that one link is one
// multiply-add across them. `tile` holds padded(source_length) × kWidestTile numbers.
void multiply_lanes(const SparseRows& matrix, std::span<const Lane<double>> lanes, std::size_t source_length,
                    double* tile);
void multiply_lanes(const SparseRows& matrix, std::span<const Lane<Short>> lanes, std::size_t source_length,
                    double* tile);

struct LanePair {
  const double* bra;
  const double* ket;
  double sign;
};

// The adjoint of multiply_lanes. For each link of each of the first `bra_length` rows, sign × bra[row] ×
// ket[source] of all lanes is added to the kRowPadding partial sums at sums + kRowPadding × value. Lanes need
// not be aligned, but are read up to their padded length. A row ends early at a link that has no sums.
void add_link_overlaps(const SparseRows& pattern, std::span<const LanePair> lanes, std::size_t bra_length,
                       std::size_t ket_length, double* tile, std::span<double> sums);

struct OuterRow {
  double* values;
  double factor;
  std::uint32_t last;  // one past its last column
};

// row.values[c] += row.factor × x[c], from column `first`. Both are aligned there, and padded.
void add_outer_product(std::span<const OuterRow> rows, const double* x, std::size_t first);

// target row i += Σ value × source row, over the first lengths[i] columns.
void multiply_rows(const SparseRows& matrix, std::span<const std::size_t> lengths, const double* source,
                   std::size_t source_stride, double* target, std::size_t target_stride);
void multiply_rows(const SparseRows& matrix, std::span<const std::size_t> lengths, const Short* source,
                   std::size_t source_stride, double* target, std::size_t target_stride);

}  // namespace sigmaq
