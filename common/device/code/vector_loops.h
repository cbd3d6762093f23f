#pragma once

#include <array>
#include <cmath>

#include "common/device/code/anywhere.h"
#include "common/simd/random_number.h"
#include "common/simd/rounding.h"

// Davidson's passes over long vectors.
namespace sigmaq::device {

// A vector in doubles or, if those are null, in rounded runs.
struct Numbers {
  In<double> exact{};
  In<RoundedRun> runs{};

  SIGMAQ_ANYWHERE double operator[](std::size_t i) const {
    if (!exact.is_null()) return exact[i];
    const RoundedRun& run = runs[i / kRoundedRun];
    return int(run.steps[i % kRoundedRun]) * double(run.scale);
  }
};

struct PutRows {
  In<std::size_t> rows;
  In<double> values;
  Pointer<double> vector;

  SIGMAQ_ANYWHERE void operator()(Index i) const { vector[rows[i]] = values[i]; }
};

struct GetRows {
  In<std::size_t> rows;
  Numbers vector;
  Pointer<double> values;

  SIGMAQ_ANYWHERE void operator()(Index i) const { values[i] = vector[rows[i]]; }
};

struct Denominators {
  In<double> diagonal;
  double shift;
  double least;

  SIGMAQ_ANYWHERE double operator[](Index row) const { return fmax(fabs(diagonal[row] - shift), least); }
};

struct MakeNoise {
  Denominators variances;
  std::uint64_t seed;
  std::uint64_t rows_before;
  Pointer<double> vector;

  SIGMAQ_ANYWHERE void operator()(Index row) const {
    vector[row] = sqrt(variances[row]) * random_number(seed, rows_before + row);
  }
};

struct Divide {
  Denominators denominators;
  Pointer<double> vector;

  SIGMAQ_ANYWHERE void operator()(Index row) const { vector[row] /= denominators[row]; }
};

struct FindEmptyRow {
  In<In<double>> vectors;
  Index count;
  Pointer<double> found;

  SIGMAQ_ANYWHERE void operator()(Index row) const {
    for (Index v = 0; v < count; ++v)
      if (vectors[v][row] != 0) return;
    if (found[0] == 0) add_to(found[0], 1);  // or all those threads would queue for one number
  }
};

// A thread keeps its sums for so many vectors in registers.
constexpr Index kTile = 4;

// results = columns × factors. A turn is a row and a tile of results.
struct Combine {
  In<In<double>> columns;
  Index column_count;
  In<double> factors;  // by result and column, with zeros up to a whole tile
  In<Pointer<double>> results;
  Index result_count;

  SIGMAQ_ANYWHERE void operator()(Index row, Index tile) const {
    std::array<double, kTile> sums{};
    const In<double> own = factors + std::size_t{tile} * kTile * column_count;
    for (Index c = 0; c < column_count; ++c) {
      const double value = columns[c][row];
      for (Index k = 0; k < kTile; ++k) sums[k] += value * own[k * column_count + c];
    }
    for (Index k = 0; k < kTile; ++k)
      if (tile * kTile + k < result_count) results[tile * kTile + k][row] = sums[k];
  }
};

// Partial sums of leftᵀ right. A turn is a lane, a tile of the result and a stretch of rows.
struct InnerProducts {
  In<In<double>> left;
  Index left_count;
  In<In<double>> right;
  Index right_count;
  std::size_t rows;
  std::size_t rows_of_a_stretch;
  Pointer<double> partial;  // by stretch and lane: a matrix by columns

  SIGMAQ_ANYWHERE void operator()(Index lane, Index tile, Index stretch) const {
    const Index left_tiles = (left_count + kTile - 1) / kTile;
    const Index first_left = tile % left_tiles * kTile, first_right = tile / left_tiles * kTile;
    std::array<In<double>, kTile> lefts, rights;
    for (Index k = 0; k < kTile; ++k) {
      if (first_left + k < left_count) lefts[k] = left[first_left + k];
      if (first_right + k < right_count) rights[k] = right[first_right + k];
    }
    std::array<std::array<double, kTile>, kTile> sums{};
    const std::size_t first = stretch * rows_of_a_stretch;
    for (std::size_t row = first + lane; row < first + rows_of_a_stretch && row < rows; row += kLanes) {
      std::array<double, kTile> of_left, of_right;
      for (Index k = 0; k < kTile; ++k) {
        of_left[k] = lefts[k].is_null() ? 0 : lefts[k][row];
        of_right[k] = rights[k].is_null() ? 0 : rights[k][row];
      }
      for (Index j = 0; j < kTile; ++j)
        for (Index i = 0; i < kTile; ++i) sums[j][i] += of_left[i] * of_right[j];
    }
    const Pointer<double> own = partial + (std::size_t{stretch} * kLanes + lane) * left_count * right_count;
    for (Index j = 0; j < kTile; ++j)
      for (Index i = 0; i < kTile; ++i)
        if (!lefts[i].is_null() && !rights[j].is_null())
          own[std::size_t{first_right + j} * left_count + first_left + i] = sums[j][i];
  }
};

// Adds up each kAtOnce of some matrices. The order is fixed, so a solve repeats to the last bit.
struct AddMatrices {
  static constexpr std::size_t kAtOnce = 64;

  In<double> matrices;
  std::size_t count;
  std::size_t elements;
  Pointer<double> sums;

  SIGMAQ_ANYWHERE void operator()(Index element, Index result) const {
    double sum = 0;
    for (std::size_t m = result * kAtOnce; m < (result + 1) * kAtOnce && m < count; ++m)
      sum += matrices[m * elements + element];
    sums[result * elements + element] = sum;
  }
};

// Peels layers off each run of a vector. It stores the last layer, the sum of all, or both.
struct PeelLayers {
  In<double> vector;
  std::size_t rows;
  int layers;
  Pointer<RoundedRun> last{};
  Pointer<double> sum{};

  SIGMAQ_ANYWHERE void operator()(Index run) const {
    const std::size_t first = run * kRoundedRun;
    std::array<double, kRoundedRun> rest;
    for (std::size_t i = 0; i < kRoundedRun; ++i) rest[i] = first + i < rows ? vector[first + i] : 0;
    for (int layer = 0; layer < layers; ++layer) {
      double largest = 0;
      for (const double value : rest) largest = fmax(largest, fabs(value));
      const double scale = scale_of_run(largest), inverse = scale > 0 ? 1 / scale : 0;
      const bool is_stored = layer + 1 == layers && !last.is_null();
      if (is_stored) last[run].scale = float(scale);
      for (std::size_t i = 0; i < kRoundedRun; ++i) {
        const int step = nearest_step(rest[i] * inverse);
        if (is_stored) last[run].steps[i] = std::int8_t(step);
        rest[i] -= step * scale;
      }
    }
    for (std::size_t i = 0; i < kRoundedRun && first + i < rows && !sum.is_null(); ++i)
      sum[first + i] = vector[first + i] - rest[i];
  }
};

}  // namespace sigmaq::device
