#include "common/simd/lane_products.h"

#include <algorithm>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/simd/lane_products.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "common/simd/packs.h"

HWY_BEFORE_NAMESPACE();
namespace sigmaq::HWY_NAMESPACE {

constexpr std::size_t kWidth = 2 * kLanes;
// Each takes two registers for its sums and one for the address of its row.
constexpr std::size_t kMostTargets = kLanes == 8 ? 8 : 6;
constexpr double kSigns[] = {1, -1};

std::size_t lanes_here() { return kWidth; }

template <class Number>
void interleave_rows(const SignedRow<Number>* rows, std::size_t length, Number* tile, std::size_t stride) {
  using Bits = hwy::MakeUnsigned<Number>;
  const hn::CappedTag<Bits, kWidth> tag;
  constexpr std::size_t kSide = hn::MaxLanes(tag);
  for (std::size_t lane = 0; lane < kWidth; lane += kSide)
    for (std::size_t i = 0; i < length; i += kSide) {
      hn::Vec<decltype(tag)> square[kSide];
      for (std::size_t l = 0; l < kSide; ++l) {
        const auto [numbers, is_odd] = rows[lane + l];
        square[l] = hn::Xor(hn::LoadU(tag, reinterpret_cast<const Bits*>(numbers + i)),
                            hn::Set(tag, is_odd ? hwy::SignMask<Bits>() : 0));
      }
      transpose(tag, square);
      for (std::size_t l = 0; l < kSide; ++l)
        hn::Store(square[l], tag, reinterpret_cast<Bits*>(tile + (i + l) * stride * kWidth + lane));
    }
}

void take_out_rows(double* tile, std::size_t stride, std::size_t length, double* rows,
                   std::size_t row_stride) {
  for (std::size_t i = 0; i < length; i += kLanes)
    for (std::size_t lane = 0; lane < kWidth; lane += kLanes) {
      Pack square[kLanes];
      for (std::size_t l = 0; l < kLanes; ++l) {
        double* const place = tile + (i + l) * stride * kWidth + lane;
        square[l] = hn::Load(Tag(), place);
        hn::Store(hn::Zero(Tag()), Tag(), place);
      }
      transpose(Tag(), square);
      for (std::size_t l = 0; l < kLanes; ++l)
        hn::Store(square[l], Tag(), rows + (lane + l) * row_stride + i);
    }
}

void add_scaled_row(double factor, const double* HWY_RESTRICT x, double* HWY_RESTRICT sums,
                    std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) sums[i] += factor * x[i];
}

HWY_INLINE std::size_t number_of(LaneMember member) { return member >> 32; }
HWY_INLINE std::size_t entry_of(LaneMember member) { return std::uint32_t(member) >> 1; }

// An entry of x, with a member's sign.
HWY_INLINE void load_entry(const double* entry, LaneMember member, Pack* packs) {
  for (std::size_t p = 0; p < 2; ++p)
    packs[p] = hn::Mul(hn::Set(Tag(), kSigns[member & 1]), load(entry + p * kLanes));
}

HWY_INLINE void load_entry(const Short* entry, LaneMember member, Pack* packs) {
#if HWY_TARGET == HWY_SCALAR
  for (std::size_t p = 0; p < 2; ++p) packs[p] = hn::Set(Tag(), kSigns[member & 1] * widened(entry[p]));
#else
  const hn::CappedTag<std::uint32_t, kWidth> words;
  const hn::Rebind<float, Tag> half;
  const auto floats = hn::BitCast(
      hn::Rebind<float, decltype(words)>(),
      hn::Xor(hn::ShiftLeft<16>(hn::PromoteTo(words, hn::Load(hn::Rebind<Short, decltype(words)>(), entry))),
              hn::Set(words, std::uint32_t(member) << 31)));
  packs[0] = hn::PromoteTo(Tag(), hn::LowerHalf(half, floats));
  packs[1] = hn::PromoteTo(Tag(), hn::UpperHalf(half, floats));
#endif
}

struct Group {
  const double* const* rows;
  double* all_sums;
  const std::uint16_t* unmirrored;
  double* gathered;  // x, for each source
  std::span<const LaneMember> sources;
};

// The first targets of a group gather its x from the tile, which hides that among their arithmetic. Later
// ones have no tile, and a Number of void.
template <std::size_t kTargets, class Number>
HWY_NOINLINE void multiply_targets(const LaneMember* targets, const Group& group,
                                   [[maybe_unused]] const Number* tile) {
  const double* rows[kTargets];
  Pack sums[kTargets][2];
  for (std::size_t t = 0; t < kTargets; ++t)
    rows[t] = group.rows[number_of(targets[t])], sums[t][0] = sums[t][1] = hn::Zero(Tag());
  [[maybe_unused]] const std::uint16_t* const unmirrored = group.unmirrored;
  double* gathered = group.gathered;
  for (const LaneMember source : group.sources) {
    Pack x[2];
    if constexpr (std::is_void_v<Number>) {
      x[0] = load(gathered), x[1] = load(gathered + kLanes);
    } else {
      load_entry(tile + entry_of(source) * kWidth, source, x);
      hn::Store(x[0], Tag(), gathered), hn::Store(x[1], Tag(), gathered + kLanes);
      if (unsigned lanes = unmirrored[entry_of(source)]; HWY_UNLIKELY(lanes != 0)) {
        for (; lanes != 0; lanes &= lanes - 1) gathered[std::countr_zero(lanes)] *= kUnmirroredFactor;
        x[0] = load(gathered), x[1] = load(gathered + kLanes);
      }
    }
    gathered += kWidth;
#pragma GCC unroll 8
    for (std::size_t t = 0; t < kTargets; ++t) {
      const Pack value = hn::Set(Tag(), rows[t][number_of(source)]);
      sums[t][0] = hn::MulAdd(value, x[0], sums[t][0]);
      sums[t][1] = hn::MulAdd(value, x[1], sums[t][1]);
    }
  }
  double* const all_sums = group.all_sums;
#pragma GCC unroll 8
  for (std::size_t t = 0; t < kTargets; ++t)
    for (std::size_t p = 0; p < 2; ++p) {
      double* const place = all_sums + entry_of(targets[t]) * kWidth + p * kLanes;
      hn::Store(hn::MulAdd(hn::Set(Tag(), kSigns[targets[t] & 1]), sums[t][p], hn::Load(Tag(), place)), Tag(),
                place);
    }
}

template <class Number, std::size_t... kFewer>
HWY_INLINE void multiply_some(std::span<const LaneMember> targets, const Group& group, const Number* tile,
                              std::index_sequence<kFewer...> /*counts*/) {
  static constexpr decltype(&multiply_targets<1, Number>) kByCount[] = {
      multiply_targets<kFewer + 1, Number>...};
  kByCount[targets.size() - 1](targets.data(), group, tile);
}

// Too few targets at a time would wait for their own sums, so the last ones are shared evenly.
template <class Number>
HWY_INLINE void multiply_group(std::span<const LaneMember> targets, const Group& group, const Number* tile) {
  const auto take = [&] {
    const std::size_t left = targets.size();
    const std::size_t count = left <= kMostTargets ? left : std::min(kMostTargets, left / 2);
    return std::exchange(targets, targets.subspan(count)).first(count);
  };
  constexpr auto kCounts = std::make_index_sequence<kMostTargets>();
  multiply_some(take(), group, tile, kCounts);
  while (!targets.empty()) multiply_some<void>(take(), group, nullptr, kCounts);
}

// The numbers of slots vary without a pattern, so nothing here branches on them: members are written for the
// most slots, and those that are too many are overwritten.
template <std::size_t kSlotsAtOnce, class Number>
void multiply_each_group(const LaneGroups groups, std::size_t most_slots, const Number* tile, double* sums,
                         std::span<double> scratch) {
  const hn::CappedTag<LaneMember, kSlotsAtOnce> tag;
  const std::size_t most = scratch.size() / kScratchForAMember;
  auto* const sources = reinterpret_cast<LaneMember*>(&scratch[most * kMostLanes]);
  LaneMember* const targets = sources + most;
  for (const std::uint32_t remainder : groups.remainders) {
    LaneMember *source = sources, *target = targets;
    for (const Parent& parent :
         std::span(groups.parents + groups.start[remainder], groups.parents + groups.start[remainder + 1])) {
      const TilePart& part = groups.parts[parent.label];
      const std::uint32_t number = groups.matrix.numbers[parent.removed + part.removed];
      const std::uint32_t slots = part.slots;
      const auto as_source =
          hn::Set(tag, lane_member(number, part.first_entry + parent.string * slots) | parent.is_odd);
      const auto as_target = hn::Set(
          tag, lane_member(number, part.first_sum + parent.string * part.summed_slots) | parent.is_odd);
      const std::size_t wanted = groups.wanted[parent.string];
      std::size_t slot = 0;
      do {
        const auto steps = hn::LoadU(tag, &part.steps[slot]);
        hn::StoreU(hn::Add(as_source, steps), tag, source + slot);
        hn::StoreU(hn::Add(as_target, steps), tag, target + slot);
      } while (kSlotsAtOnce > 1 && (slot += hn::Lanes(tag)) < most_slots);
      source += slots;
      target += wanted;
    }
    if (target != targets)
      multiply_group({targets, target},
                     {groups.matrix.rows, sums, groups.unmirrored, scratch.data(), {sources, source}}, tile);
  }
}

template <class Number>
void groups_in_lanes(const LaneGroups& groups, const Number* x, double* sums, std::span<double> scratch) {
  const std::size_t most_slots = std::ranges::max_element(groups.parts, {}, &TilePart::slots)->slots;
  if (most_slots == 1) return multiply_each_group<1>(groups, most_slots, x, sums, scratch);
  multiply_each_group<4>(groups, most_slots, x, sums, scratch);
}

// Highway cannot export a template.
void interleave_doubles(const SignedRow<double>* rows, std::size_t length, double* tile, std::size_t stride) {
  interleave_rows(rows, length, tile, stride);
}

void interleave_shorts(const SignedRow<Short>* rows, std::size_t length, Short* tile, std::size_t stride) {
  interleave_rows(rows, length, tile, stride);
}

void groups_of_doubles(const LaneGroups& groups, const double* x, double* sums, std::span<double> scratch) {
  groups_in_lanes(groups, x, sums, scratch);
}

void groups_of_shorts(const LaneGroups& groups, const Short* x, double* sums, std::span<double> scratch) {
  groups_in_lanes(groups, x, sums, scratch);
}

}  // namespace sigmaq::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sigmaq {

HWY_EXPORT(lanes_here);
HWY_EXPORT(interleave_doubles);
HWY_EXPORT(interleave_shorts);
HWY_EXPORT(take_out_rows);
HWY_EXPORT(add_scaled_row);
HWY_EXPORT(groups_of_doubles);
HWY_EXPORT(groups_of_shorts);

std::size_t lane_count() { return HWY_DYNAMIC_DISPATCH(lanes_here)(); }

void interleave(const SignedRow<double>* rows, std::size_t length, double* tile, std::size_t stride) {
  HWY_DYNAMIC_DISPATCH(interleave_doubles)(rows, length, tile, stride);
}

void interleave(const SignedRow<Short>* rows, std::size_t length, Short* tile, std::size_t stride) {
  HWY_DYNAMIC_DISPATCH(interleave_shorts)(rows, length, tile, stride);
}

void take_out(double* tile, std::size_t stride, std::size_t length, double* rows, std::size_t row_stride) {
  HWY_DYNAMIC_DISPATCH(take_out_rows)(tile, stride, length, rows, row_stride);
}

void add_scaled(double factor, const double* x, std::span<double> sums) {
  HWY_DYNAMIC_DISPATCH(add_scaled_row)(factor, x, sums.data(), sums.size());
}

void multiply_lane_groups(const LaneGroups& groups, const double* x, double* sums,
                          std::span<double> scratch) {
  HWY_DYNAMIC_DISPATCH(groups_of_doubles)(groups, x, sums, scratch);
}

void multiply_lane_groups(const LaneGroups& groups, const Short* x, double* sums, std::span<double> scratch) {
  HWY_DYNAMIC_DISPATCH(groups_of_shorts)(groups, x, sums, scratch);
}

}  // namespace sigmaq
#endif
