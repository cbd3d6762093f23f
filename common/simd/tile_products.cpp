#include "common/simd/tile_products.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/simd/tile_products.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "common/simd/packs.h"

HWY_BEFORE_NAMESPACE();
namespace sigmaq::HWY_NAMESPACE {

static_assert(kRowPadding % kLanes == 0);
constexpr std::size_t kMostPacks = 4;

template <std::size_t kPacks, class Number>
HWY_INLINE void add_row(const SparseRows& matrix, std::size_t row, const Number* source, std::size_t stride,
                        Pack* sums) {
  const Link* const end = matrix.links + matrix.start[row + 1];
  for (const Link* link = matrix.links + matrix.start[row]; link != end; ++link) {
    const Pack value = hn::Set(Tag(), matrix.values[link->value]);
    const Number* x = source + link->source * stride;
    for (std::size_t p = 0; p < kPacks; ++p) sums[p] = hn::MulAdd(value, load(x + p * kLanes), sums[p]);
  }
}

// Writes `length` numbers of each lane, from number `first`, as the rows of a tile.
template <std::size_t kPacks, class LaneType, class Number>
HWY_INLINE void fill_tile(const LaneType* lanes, const Number* LaneType::*numbers, std::size_t first,
                          std::size_t length, double* tile) {
  Pack square[kLanes];
  for (std::size_t p = 0; p < kPacks; ++p)
    for (std::size_t j = 0; j < length; j += kLanes) {
      for (std::size_t l = 0; l < kLanes; ++l) square[l] = load(lanes[p * kLanes + l].*numbers + first + j);
      transpose(Tag(), square);
      for (std::size_t l = 0; l < kLanes; ++l)
        hn::Store(square[l], Tag(), tile + ((j + l) * kPacks + p) * kLanes);
    }
}

// Takes as many lanes off the front as suit one tile.
template <class LaneType>
std::span<const LaneType> take_tile(std::span<const LaneType>& lanes, std::size_t source_length) {
  constexpr std::size_t kCachedBytes = 600 << 10;
  const std::size_t most =
      source_length * kMostPacks * sizeof(Pack) <= kCachedBytes ? kMostPacks : kMostPacks / 2;
  const std::size_t left = (lanes.size() + kLanes - 1) / kLanes;
  const std::size_t packs = left <= most ? left : std::min(most, (left + 1) / 2);
  const auto used = lanes.first(std::min(lanes.size(), packs * kLanes));
  lanes = lanes.subspan(used.size());
  return used;
}

template <std::size_t kPacks, class Number>
void multiply_tile(const SparseRows matrix, std::span<const Lane<Number>> used, std::size_t source_length,
                   double* tile) {
  constexpr std::size_t kWidth = kPacks * kLanes;
  Lane<Number> lanes[kWidth];
  std::size_t length = 0;
  for (std::size_t l = 0; l < kWidth; ++l) {
    lanes[l] = used[std::min(l, used.size() - 1)];
    if (l >= used.size()) lanes[l].sign = 0;  // a spare lane adds nothing to the last target
    length = std::max(length, lanes[l].length);
  }
  fill_tile<kPacks>(lanes, &Lane<Number>::source, 0, source_length, tile);
  for (std::size_t l = 0; l < kWidth; ++l)
    if (lanes[l].unmirrored < source_length) tile[lanes[l].unmirrored * kWidth + l] *= kUnmirroredFactor;
  Pack square[kLanes];
  for (std::size_t i = 0; i < length; i += kLanes) {
    Pack rows[kLanes][kPacks];
    for (std::size_t r = 0; r < kLanes; ++r) {
      Pack sums[kPacks];
      for (Pack& sum : sums) sum = hn::Zero(Tag());
      if (i + r < length) add_row<kPacks>(matrix, i + r, tile, kWidth, sums);
      for (std::size_t p = 0; p < kPacks; ++p) rows[r][p] = sums[p];
    }
    for (std::size_t p = 0; p < kPacks; ++p) {
      for (std::size_t r = 0; r < kLanes; ++r) square[r] = rows[r][p];
      transpose(Tag(), square);
      for (std::size_t l = 0; l < kLanes; ++l) {
        const Lane<Number>& lane = lanes[p * kLanes + l];
        hn::Store(hn::MulAdd(hn::Set(Tag(), lane.sign), square[l], hn::Load(Tag(), lane.target + i)), Tag(),
                  lane.target + i);
      }
    }
  }
}

template <class Number>
void lanes_product(const SparseRows& matrix, std::span<const Lane<Number>> lanes, std::size_t source_length,
                   double* tile) {
  constexpr decltype(&multiply_tile<1, Number>) kByPacks[] = {
      multiply_tile<1, Number>, multiply_tile<2, Number>, multiply_tile<3, Number>, multiply_tile<4, Number>};
  while (!lanes.empty()) {
    const auto used = take_tile(lanes, source_length);
    kByPacks[(used.size() - 1) / kLanes](matrix, used, source_length, tile);
  }
}

template <std::size_t kPacks>
void overlap_tile(const SparseRows pattern, std::span<const LanePair> used, std::size_t bra_length,
                  std::size_t ket_length, double* tile, std::span<double> sums) {
  constexpr std::size_t kWidth = kPacks * kLanes;
  LanePair lanes[kWidth];
  alignas(64) double signs[kWidth];
  for (std::size_t l = 0; l < kWidth; ++l) {
    lanes[l] = used[std::min(l, used.size() - 1)];
    signs[l] = l < used.size() ? lanes[l].sign : 0;
  }
  fill_tile<kPacks>(lanes, &LanePair::ket, 0, ket_length, tile);
  const std::size_t values = sums.size() / kRowPadding;
  constexpr std::size_t kRun = 64;
  alignas(64) double bras[kRun * kWidth];
  for (std::size_t row = 0; row < bra_length; ++row) {
    if (row % kRun == 0)
      fill_tile<kPacks>(lanes, &LanePair::bra, row, std::min(kRun, bra_length - row), bras);
    Pack bra[kPacks];
    for (std::size_t p = 0; p < kPacks; ++p)
      bra[p] = hn::Mul(hn::Load(Tag(), signs + p * kLanes),
                       hn::Load(Tag(), bras + row % kRun * kWidth + p * kLanes));
    const Link* const end = pattern.links + pattern.start[row + 1];
    for (const Link* link = pattern.links + pattern.start[row]; link != end && link->value < values; ++link) {
      const double* ket = tile + link->source * kWidth;
      double* const place = sums.data() + link->value * kRowPadding;
      Pack sum = hn::Load(Tag(), place);
      for (std::size_t p = 0; p < kPacks; ++p)
        sum = hn::MulAdd(bra[p], hn::Load(Tag(), ket + p * kLanes), sum);
      hn::Store(sum, Tag(), place);
    }
  }
}

void link_overlaps(const SparseRows& pattern, std::span<const LanePair> lanes, std::size_t bra_length,
                   std::size_t ket_length, double* tile, std::span<double> sums) {
  constexpr decltype(&overlap_tile<1>) kByPacks[] = {overlap_tile<1>, overlap_tile<2>, overlap_tile<3>,
                                                     overlap_tile<4>};
  while (!lanes.empty()) {
    const auto used = take_tile(lanes, ket_length);
    kByPacks[(used.size() - 1) / kLanes](pattern, used, bra_length, ket_length, tile, sums);
  }
}

void outer_product(std::span<const OuterRow> rows, const double* x, std::size_t first) {
  for (const OuterRow row : rows) {
    const Pack factor = hn::Set(Tag(), row.factor);
    double* const values = row.values;
    std::size_t c = first;
    for (; c + kLanes <= row.last; c += kLanes)
      hn::Store(hn::MulAdd(factor, hn::Load(Tag(), x + c), hn::Load(Tag(), values + c)), Tag(), values + c);
    if (c >= row.last) continue;
    const Pack rest = hn::IfThenElseZero(hn::FirstN(Tag(), row.last - c), hn::Load(Tag(), x + c));
    hn::Store(hn::MulAdd(factor, rest, hn::Load(Tag(), values + c)), Tag(), values + c);
  }
}

template <std::size_t kPacks, class Number>
void multiply_columns(const SparseRows matrix, std::span<const std::size_t> lengths, std::size_t column,
                      const Number* source, std::size_t source_stride, double* target,
                      std::size_t target_stride) {
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    if (lengths[i] <= column) continue;
    double* row = target + i * target_stride + column;
    Pack sums[kPacks];
    for (std::size_t p = 0; p < kPacks; ++p) sums[p] = hn::Load(Tag(), row + p * kLanes);
    add_row<kPacks>(matrix, i, source + column, source_stride, sums);
    for (std::size_t p = 0; p < kPacks; ++p) hn::Store(sums[p], Tag(), row + p * kLanes);
  }
}

template <class Number>
void rows_product(const SparseRows& matrix, std::span<const std::size_t> lengths, const Number* source,
                  std::size_t source_stride, double* target, std::size_t target_stride) {
  const std::size_t columns = *std::max_element(lengths.begin(), lengths.end());
  constexpr decltype(&multiply_columns<1, Number>) kByPacks[] = {
      multiply_columns<1, Number>, multiply_columns<2, Number>, multiply_columns<3, Number>,
      multiply_columns<4, Number>};
  for (std::size_t column = 0; column < columns; column += kMostPacks * kLanes) {
    const std::size_t packs = std::min(kMostPacks, (columns - column + kLanes - 1) / kLanes);
    kByPacks[packs - 1](matrix, lengths, column, source, source_stride, target, target_stride);
  }
}

// Highway cannot export a template.
void double_lanes(const SparseRows& matrix, std::span<const Lane<double>> lanes, std::size_t source_length,
                  double* tile) {
  lanes_product(matrix, lanes, source_length, tile);
}

void short_lanes(const SparseRows& matrix, std::span<const Lane<Short>> lanes, std::size_t source_length,
                 double* tile) {
  lanes_product(matrix, lanes, source_length, tile);
}

void double_rows(const SparseRows& matrix, std::span<const std::size_t> lengths, const double* source,
                 std::size_t source_stride, double* target, std::size_t target_stride) {
  rows_product(matrix, lengths, source, source_stride, target, target_stride);
}

void short_rows(const SparseRows& matrix, std::span<const std::size_t> lengths, const Short* source,
                std::size_t source_stride, double* target, std::size_t target_stride) {
  rows_product(matrix, lengths, source, source_stride, target, target_stride);
}

}  // namespace sigmaq::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sigmaq {

HWY_EXPORT(double_lanes);
HWY_EXPORT(short_lanes);
HWY_EXPORT(link_overlaps);
HWY_EXPORT(outer_product);
HWY_EXPORT(double_rows);
HWY_EXPORT(short_rows);

void multiply_lanes(const SparseRows& matrix, std::span<const Lane<double>> lanes, std::size_t source_length,
                    double* tile) {
  HWY_DYNAMIC_DISPATCH(double_lanes)(matrix, lanes, source_length, tile);
}

void multiply_lanes(const SparseRows& matrix, std::span<const Lane<Short>> lanes, std::size_t source_length,
                    double* tile) {
  HWY_DYNAMIC_DISPATCH(short_lanes)(matrix, lanes, source_length, tile);
}

void add_link_overlaps(const SparseRows& pattern, std::span<const LanePair> lanes, std::size_t bra_length,
                       std::size_t ket_length, double* tile, std::span<double> sums) {
  HWY_DYNAMIC_DISPATCH(link_overlaps)(pattern, lanes, bra_length, ket_length, tile, sums);
}

void add_outer_product(std::span<const OuterRow> rows, const double* x, std::size_t first) {
  HWY_DYNAMIC_DISPATCH(outer_product)(rows, x, first);
}

void multiply_rows(const SparseRows& matrix, std::span<const std::size_t> lengths, const double* source,
                   std::size_t source_stride, double* target, std::size_t target_stride) {
  HWY_DYNAMIC_DISPATCH(double_rows)(matrix, lengths, source, source_stride, target, target_stride);
}

void multiply_rows(const SparseRows& matrix, std::span<const std::size_t> lengths, const Short* source,
                   std::size_t source_stride, double* target, std::size_t target_stride) {
  HWY_DYNAMIC_DISPATCH(short_rows)(matrix, lengths, source, source_stride, target, target_stride);
}

}  // namespace sigmaq
#endif
