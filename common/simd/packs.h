// Vector registers of doubles. Highway includes this once for each instruction set, and toggles the guard.
#if defined(SIGMAQ_SIMD_PACKS_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SIGMAQ_SIMD_PACKS_H
#undef SIGMAQ_SIMD_PACKS_H
#else
#define SIGMAQ_SIMD_PACKS_H
#endif

#include <hwy/highway.h>

#include "common/simd/rounding.h"

HWY_BEFORE_NAMESPACE();
namespace sigmaq::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<double, 8>;
using Pack = hn::Vec<Tag>;
constexpr std::size_t kLanes = hn::MaxLanes(Tag());

// Of a square with as many packs as each has lanes.
template <class AnyTag>
HWY_INLINE void transpose([[maybe_unused]] AnyTag tag, [[maybe_unused]] hn::Vec<AnyTag>* packs) {
#if HWY_TARGET != HWY_SCALAR
  constexpr std::size_t kSide = hn::MaxLanes(AnyTag());
#pragma GCC unroll 4
  for (std::size_t stage = 1; stage < kSide; stage *= 2) {
    hn::Vec<AnyTag> next[kSide];
    for (std::size_t i = 0; i < kSide / 2; ++i) {
      next[i] = hn::ConcatEven(tag, packs[2 * i + 1], packs[2 * i]);
      next[i + kSide / 2] = hn::ConcatOdd(tag, packs[2 * i + 1], packs[2 * i]);
    }
    for (std::size_t i = 0; i < kSide; ++i) packs[i] = next[i];
  }
#endif
}

HWY_INLINE Pack load(const double* numbers) { return hn::LoadU(Tag(), numbers); }

HWY_INLINE Pack load(const Short* numbers) {
  const auto words =
      hn::PromoteTo(hn::Rebind<std::uint32_t, Tag>(), hn::LoadU(hn::Rebind<Short, Tag>(), numbers));
  return hn::PromoteTo(Tag(), hn::BitCast(hn::Rebind<float, Tag>(), hn::ShiftLeft<16>(words)));
}

}  // namespace sigmaq::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
