#include "common/simd/tall_products.h"

#include <algorithm>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/simd/tall_products.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sigmaq::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Wide = hn::CappedTag<double, 8>;
using Single = hn::CappedTag<double, 1>;
constexpr std::size_t kWideLanes = hn::MaxLanes(Wide());
constexpr std::size_t kSide = 4;          // of the block of sums that stays in registers
constexpr std::size_t kCachedRows = 512;  // of all columns, while they are read several times

template <std::size_t kRight>
void inner_block(std::span<const double* const> left, const double* const* right, std::size_t first,
                 std::size_t last, double* products, std::size_t stride) {
  const double* columns[kSide];
  hn::Vec<Wide> sums[kSide][kRight];
  for (std::size_t i = 0; i < kSide; ++i) {
    columns[i] = left[std::min(i, left.size() - 1)];
    for (auto& sum : sums[i]) sum = hn::Zero(Wide());
  }
  std::size_t row = first;
  for (; row + kWideLanes <= last; row += kWideLanes)
    for (std::size_t i = 0; i < kSide; ++i) {
      const auto x = hn::LoadU(Wide(), columns[i] + row);
      for (std::size_t j = 0; j < kRight; ++j)
        sums[i][j] = hn::MulAdd(x, hn::LoadU(Wide(), right[j] + row), sums[i][j]);
    }
#pragma GCC unroll 4
  for (std::size_t i = 0; i < kSide; ++i)
#pragma GCC unroll 4
    for (std::size_t j = 0; j < kRight; ++j) {
      double sum = hn::GetLane(hn::SumOfLanes(Wide(), sums[i][j]));
      for (std::size_t rest = row; rest < last; ++rest) sum += columns[i][rest] * right[j][rest];
      if (i < left.size()) products[i + j * stride] += sum;
    }
}

void inner_products(std::span<const double* const> left, std::span<const double* const> right,
                    std::size_t rows, double* products) {
  constexpr decltype(&inner_block<1>) kByColumns[] = {inner_block<1>, inner_block<2>, inner_block<3>,
                                                      inner_block<4>};
  for (std::size_t row = 0; row < rows; row += kCachedRows)
    for (std::size_t j = 0; j < right.size(); j += kSide)
      for (std::size_t i = 0; i < left.size(); i += kSide)
        kByColumns[std::min(kSide, right.size() - j) - 1](left.subspan(i), &right[j], row,
                                                          std::min(rows, row + kCachedRows),
                                                          products + i + j * left.size(), left.size());
}

template <class Tag, std::size_t kPacks, std::size_t kResults>
HWY_INLINE void combine_rows(std::span<const double* const> columns, const double* factors, std::size_t row,
                             double* const* out, std::size_t place) {
  constexpr std::size_t kLanes = hn::MaxLanes(Tag());
  hn::Vec<Tag> sums[kResults][kPacks];
  for (auto& packs : sums)
    for (auto& sum : packs) sum = hn::Zero(Tag());
  for (std::size_t i = 0; i < columns.size(); ++i)
    for (std::size_t p = 0; p < kPacks; ++p) {
      const auto x = hn::LoadU(Tag(), columns[i] + row + p * kLanes);
      // There are more columns than the processor can follow by itself.
      __builtin_prefetch(columns[i] + row + (2 * kPacks + p) * kLanes);
      for (std::size_t j = 0; j < kResults; ++j)
        sums[j][p] = hn::MulAdd(hn::Set(Tag(), factors[i + j * columns.size()]), x, sums[j][p]);
    }
  for (std::size_t j = 0; j < kResults; ++j)
    for (std::size_t p = 0; p < kPacks; ++p) hn::StoreU(sums[j][p], Tag(), out[j] + place + p * kLanes);
}

template <std::size_t kResults>
void combine_block(std::span<const double* const> columns, const double* factors, std::size_t first,
                   std::size_t last, double* const* out) {
  constexpr std::size_t kPacks = kWideLanes == 8 ? 4 : 2;
  std::size_t row = first;
  for (; row + kPacks * kWideLanes <= last; row += kPacks * kWideLanes)
    combine_rows<Wide, kPacks, kResults>(columns, factors, row, out, row - first);
  for (; row < last; ++row) combine_rows<Single, 1, kResults>(columns, factors, row, out, row - first);
}

void combinations(std::span<const double* const> columns, const double* factors,
                  std::span<double* const> results, std::size_t rows) {
  constexpr decltype(&combine_block<1>) kByResults[] = {combine_block<1>, combine_block<2>, combine_block<3>,
                                                        combine_block<4>};
  // Up to kSide results are all computed before any is stored, so they need no staging.
  if (results.size() <= kSide && !results.empty())
    return kByResults[results.size() - 1](columns, factors, 0, rows, results.data());
  std::vector<double> staged(results.size() * kCachedRows);
  for (std::size_t row = 0; row < rows; row += kCachedRows) {
    const std::size_t end = std::min(rows, row + kCachedRows);
    for (std::size_t j = 0; j < results.size(); j += kSide) {
      double* out[kSide];
      for (std::size_t k = 0; k < kSide; ++k)
        out[k] = &staged[std::min(j + k, results.size() - 1) * kCachedRows];
      kByResults[std::min(kSide, results.size() - j) - 1](columns, factors + j * columns.size(), row, end,
                                                          out);
    }
    for (std::size_t j = 0; j < results.size(); ++j)
      std::copy_n(&staged[j * kCachedRows], end - row, results[j] + row);
  }
}

}  // namespace sigmaq::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sigmaq {

HWY_EXPORT(inner_products);
HWY_EXPORT(combinations);

void add_inner_products(std::span<const double* const> left, std::span<const double* const> right,
                        std::size_t rows, double* products) {
  HWY_DYNAMIC_DISPATCH(inner_products)(left, right, rows, products);
}

void combine_columns(std::span<const double* const> columns, const double* factors,
                     std::span<double* const> results, std::size_t rows) {
  HWY_DYNAMIC_DISPATCH(combinations)(columns, factors, results, rows);
}

}  // namespace sigmaq
#endif
