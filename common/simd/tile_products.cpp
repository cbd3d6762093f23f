#include "common/simd/tile_products.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/simd/tile_products.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sigmaq::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<double, kRowPadding>;
using Pack = hn::Vec<Tag>;
constexpr std::size_t kLanes = hn::MaxLanes(Tag());
constexpr std::size_t kMostPacks = 4;

HWY_INLINE void transpose([[maybe_unused]] Pack* packs) {
#if HWY_TARGET != HWY_SCALAR
  for (std::size_t stage = 1; stage < kLanes; stage *= 2) {
    Pack next[kLanes];
    for (std::size_t i = 0; i < kLanes / 2; ++i) {
      next[i] = hn::ConcatEven(Tag(), packs[2 * i + 1], packs[2 * i]);
      next[i + kLanes / 2] = hn::ConcatOdd(Tag(), packs[2 * i + 1], packs[2 * i]);
    }
    for (std::size_t i = 0; i < kLanes; ++i) packs[i] = next[i];
  }
#endif
}

template <std::size_t kPacks>
HWY_INLINE void add_row(const SparseRows& matrix, std::size_t row, const double* source, std::size_t stride,
                        Pack* sums) {
  const Link* const end = matrix.links + matrix.start[row + 1];
  for (const Link* link = matrix.links + matrix.start[row]; link != end; ++link) {
    const Pack value = hn::Set(Tag(), matrix.values[link->value]);
    const double* x = source + link->source * stride;
    for (std::size_t p = 0; p < kPacks; ++p)
      sums[p] = hn::MulAdd(value, hn::Load(Tag(), x + p * kLanes), sums[p]);
  }
}

template <std::size_t kPacks>
void multiply_tile(const SparseRows matrix, std::span<const Lane> used, std::size_t source_length,
                   double* tile) {
  constexpr std::size_t kWidth = kPacks * kLanes;
  Lane lanes[kWidth];
  std::size_t length = 0;
  for (std::size_t l = 0; l < kWidth; ++l) {
    lanes[l] = used[std::min(l, used.size() - 1)];
    if (l >= used.size()) lanes[l].sign = 0;  // a spare lane adds nothing to the last target
    length = std::max(length, lanes[l].length);
  }
  Pack square[kLanes];
  for (std::size_t p = 0; p < kPacks; ++p)
    for (std::size_t j = 0; j < source_length; j += kLanes) {
      for (std::size_t l = 0; l < kLanes; ++l) square[l] = hn::Load(Tag(), lanes[p * kLanes + l].source + j);
      transpose(square);
      for (std::size_t l = 0; l < kLanes; ++l)
        hn::Store(square[l], Tag(), tile + (j + l) * kWidth + p * kLanes);
    }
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
      transpose(square);
      for (std::size_t l = 0; l < kLanes; ++l) {
        const Lane& lane = lanes[p * kLanes + l];
        hn::Store(hn::MulAdd(hn::Set(Tag(), lane.sign), square[l], hn::Load(Tag(), lane.target + i)), Tag(),
                  lane.target + i);
      }
    }
  }
}

void lanes_product(const SparseRows& matrix, std::span<const Lane> lanes, std::size_t source_length,
                   double* tile) {
  constexpr std::size_t kCachedBytes = 600 << 10;
  const std::size_t most =
      source_length * kMostPacks * sizeof(Pack) <= kCachedBytes ? kMostPacks : kMostPacks / 2;
  while (!lanes.empty()) {
    const std::size_t left = (lanes.size() + kLanes - 1) / kLanes;
    const std::size_t packs = left <= most ? left : std::min(most, (left + 1) / 2);
    const auto used = lanes.first(std::min(lanes.size(), packs * kLanes));
    constexpr decltype(&multiply_tile<1>) kByPacks[] = {multiply_tile<1>, multiply_tile<2>, multiply_tile<3>,
                                                        multiply_tile<4>};
    kByPacks[packs - 1](matrix, used, source_length, tile);
    lanes = lanes.subspan(used.size());
  }
}

template <std::size_t kPacks>
void multiply_columns(const SparseRows matrix, std::span<const std::size_t> lengths, std::size_t column,
                      const double* source, std::size_t source_stride, double* target,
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

void rows_product(const SparseRows& matrix, std::span<const std::size_t> lengths, const double* source,
                  std::size_t source_stride, double* target, std::size_t target_stride) {
  const std::size_t columns = *std::max_element(lengths.begin(), lengths.end());
  constexpr decltype(&multiply_columns<1>) kByPacks[] = {multiply_columns<1>, multiply_columns<2>,
                                                         multiply_columns<3>, multiply_columns<4>};
  for (std::size_t column = 0; column < columns; column += kMostPacks * kLanes) {
    const std::size_t packs = std::min(kMostPacks, (columns - column + kLanes - 1) / kLanes);
    kByPacks[packs - 1](matrix, lengths, column, source, source_stride, target, target_stride);
  }
}

}  // namespace sigmaq::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sigmaq {

HWY_EXPORT(lanes_product);
HWY_EXPORT(rows_product);

void multiply_lanes(const SparseRows& matrix, std::span<const Lane> lanes, std::size_t source_length,
                    double* tile) {
  HWY_DYNAMIC_DISPATCH(lanes_product)(matrix, lanes, source_length, tile);
}

void multiply_rows(const SparseRows& matrix, std::span<const std::size_t> lengths, const double* source,
                   std::size_t source_stride, double* target, std::size_t target_stride) {
  HWY_DYNAMIC_DISPATCH(rows_product)(matrix, lengths, source, source_stride, target, target_stride);
}

}  // namespace sigmaq
#endif
