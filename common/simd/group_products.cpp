#include "common/simd/group_products.h"

#include <algorithm>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/simd/group_products.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sigmaq::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr double kSigns[] = {1, -1};
constexpr int kWidestDense = 2;

// `kWidth` vectors' coefficients of one determinant.
template <int kWidth>
struct Block {
  using Tag = hn::CappedTag<double, kWidth>;
  static constexpr int kLanes = int(hn::MaxLanes(Tag()));
  hn::Vec<Tag> packs[kWidth / kLanes];

  HWY_INLINE void clear() {
    for (auto& pack : packs) pack = hn::Zero(Tag());
  }
  HWY_INLINE void load(const double* from) {
    for (int p = 0; p < kWidth / kLanes; ++p) packs[p] = hn::LoadU(Tag(), from + p * kLanes);
  }
  HWY_INLINE void store(double* to) const {
    for (int p = 0; p < kWidth / kLanes; ++p) hn::StoreU(packs[p], Tag(), to + p * kLanes);
  }
  HWY_INLINE void scale(double factor) {
    for (auto& pack : packs) pack = hn::Mul(pack, hn::Set(Tag(), factor));
  }
  HWY_INLINE void add(double factor, const Block& other) {
    for (int p = 0; p < kWidth / kLanes; ++p)
      packs[p] = hn::MulAdd(hn::Set(Tag(), factor), other.packs[p], packs[p]);
  }
};

template <>
struct Block<1> {
  double value;

  HWY_INLINE void clear() { value = 0; }
  HWY_INLINE void load(const double* from) { value = *from; }
  HWY_INLINE void store(double* to) const { *to = value; }
  HWY_INLINE void scale(double factor) { value *= factor; }
  HWY_INLINE void add(double factor, const Block& other) { value += factor * other.value; }
};

template <class Member, int kWidth>
struct GroupProduct {
  using Values = Block<kWidth>;
  static constexpr std::size_t kAtOnce = 4;  // targets that share each load of x

  const PairRow* rows;
  std::size_t pairs;
  double* batch;
  double* dense;
  double* gathered;
  double* column_space;
  int shift;
  Member mask;

  HWY_INLINE std::size_t pair_of(Member member) const { return (member & mask) >> 1; }
  HWY_INLINE double* place_of(Member member) const {
    return batch + std::size_t(member >> shift) * (2 * kWidth);
  }

  HWY_INLINE Values source(Member member) const {
    Values x;
    x.load(place_of(member));
    x.scale(kSigns[member & 1]);
    return x;
  }

  HWY_INLINE void add_to(Member member, const Values& sum, double weight = 1) const {
    Values sigma;
    sigma.load(place_of(member) + kWidth);
    sigma.add(weight * kSigns[member & 1], sum);
    sigma.store(place_of(member) + kWidth);
  }

  // V is symmetric, so each look-up serves both members.
  template <std::size_t kSize>
  HWY_NOINLINE const Member* small_groups(const Member* members, std::size_t count) const {
    const GroupProduct self = *this;  // a copy that no store can alias
    for (; count > 0; --count, members += kSize) {
      Values x[kSize];
      Values sums[kSize];
      std::size_t columns[kSize];
#pragma GCC unroll 8
      for (std::size_t t = 0; t < kSize; ++t) {
        columns[t] = self.pair_of(members[t]);
        x[t] = self.source(members[t]);
        sums[t].clear();
        const double* row = self.rows[columns[t]].values;
#pragma GCC unroll 8
        for (std::size_t s = 0; s < t; ++s) {
          sums[t].add(row[columns[s]], x[s]);
          sums[s].add(row[columns[s]], x[t]);
        }
      }
#pragma GCC unroll 8
      for (std::size_t t = 0; t < kSize; ++t) self.add_to(members[t], sums[t]);
    }
    return members;
  }

  HWY_INLINE void rows_of(const Member* targets, std::size_t count, const double** row) const {
    for (std::size_t k = 0; k < kAtOnce; ++k) row[k] = rows[pair_of(targets[std::min(k, count - 1)])].values;
  }

  HWY_INLINE void by_look_up(const Member* members, std::size_t size, std::size_t targets,
                             double weight) const {
    auto* const columns = reinterpret_cast<std::uint32_t*>(column_space);
    for (std::size_t s = 0; s < size; ++s) {
      columns[s] = std::uint32_t(pair_of(members[s]));
      source(members[s]).store(gathered + s * kWidth);
    }
    for (std::size_t t = 0; t < targets; t += kAtOnce) {
      const double* row[kAtOnce];
      rows_of(members + t, targets - t, row);
      Values sums[kAtOnce];
      for (Values& sum : sums) sum.clear();
      for (std::size_t s = 0; s < size; ++s) {
        Values x;
        x.load(gathered + s * kWidth);
        for (std::size_t k = 0; k < kAtOnce; ++k) sums[k].add(row[k][columns[s]], x);
      }
#pragma GCC unroll 4
      for (std::size_t k = 0; k < kAtOnce; ++k)
        if (t + k < targets) add_to(members[t + k], sums[k], weight);
    }
  }

  // For few vectors, and a group that holds a good part of its label's pairs: whole rows of V.
  HWY_INLINE void by_whole_rows(const Member* members, std::size_t size, std::size_t targets,
                                double weight) const {
    const hn::CappedTag<double, 8> tag;
    const PairRow& block = rows[pair_of(members[0])];
    double values[kWidth];
    for (std::size_t s = 0; s < size; ++s) {
      source(members[s]).store(values);
      for (int v = 0; v < kWidth; ++v) dense[v * pairs + pair_of(members[s])] = values[v];
    }
    for (std::size_t t = 0; t < targets; t += kAtOnce) {
      const double* row[kAtOnce];
      rows_of(members + t, targets - t, row);
      hn::Vec<decltype(tag)> sums[kAtOnce][kWidth];
      for (auto& of_target : sums)
        for (auto& sum : of_target) sum = hn::Zero(tag);
      for (std::size_t c = block.first; c < block.last; c += hn::Lanes(tag))
        for (std::size_t k = 0; k < kAtOnce; ++k)
          for (int v = 0; v < kWidth; ++v)
            sums[k][v] =
                hn::MulAdd(hn::Load(tag, row[k] + c), hn::Load(tag, dense + v * pairs + c), sums[k][v]);
#pragma GCC unroll 4
      for (std::size_t k = 0; k < kAtOnce; ++k) {
        if (t + k >= targets) break;
        double* const sigma = place_of(members[t + k]) + kWidth;
        for (int v = 0; v < kWidth; ++v)
          sigma[v] += weight * kSigns[members[t + k] & 1] * hn::GetLane(hn::SumOfLanes(tag, sums[k][v]));
      }
    }
    for (int v = 0; v < kWidth; ++v)
      for (std::size_t c = block.first; c < block.last; c += hn::Lanes(tag))
        hn::Store(hn::Zero(tag), tag, dense + v * pairs + c);
  }

  HWY_NOINLINE void large_groups(const Member* members, std::size_t count) const {
    const GroupProduct self = *this;
    for (; count > 0; --count) {
      const std::size_t size = members[0];
      const std::size_t targets = members[1] >> 1;
      const double weight = (members[1] & 1) != 0 ? 0.5 : 1;
      const Member* group = members + 2;
      members = group + size;
      if constexpr (kWidth <= kWidestDense) {
        const PairRow& block = self.rows[self.pair_of(group[0])];
        if (size * hn::Lanes(hn::CappedTag<double, 8>()) >= 32 * kWidth + (block.last - block.first)) {
          self.by_whole_rows(group, size, targets, weight);
          continue;
        }
      }
      self.by_look_up(group, size, targets, weight);
    }
  }

  template <std::size_t... kExtra>
  void run(const Groups& groups, std::index_sequence<kExtra...> /*sizes*/) const {
    const auto* members = static_cast<const Member*>(groups.members);
    ((members = groups.small[2 + kExtra] == 0 ? members
                                              : small_groups<2 + kExtra>(members, groups.small[2 + kExtra])),
     ...);
    if (groups.large != 0) large_groups(members, groups.large);
  }
};

template <class Member, int kWidth>
void product_of_width(const Groups& groups, const PairRow* rows, std::size_t pairs, double* batch,
                      double* scratch) {
  GroupProduct<Member, kWidth>{rows,
                               pairs,
                               batch,
                               scratch,
                               scratch + (kWidestDense + 1) * pairs,
                               scratch + kWidestDense * pairs,
                               groups.shift,
                               Member((Member{1} << groups.shift) - 1)}
      .run(groups, std::make_index_sequence<kSmallGroup - 1>());
}

template <class Member>
void product_of(const Groups& groups, const PairRow* rows, std::size_t pairs, int width, double* batch,
                double* scratch) {
  if (width == 1) return product_of_width<Member, 1>(groups, rows, pairs, batch, scratch);
  if (width == 2) return product_of_width<Member, 2>(groups, rows, pairs, batch, scratch);
  if (width == 4) return product_of_width<Member, 4>(groups, rows, pairs, batch, scratch);
  product_of_width<Member, kWidestBlock>(groups, rows, pairs, batch, scratch);
}

void groups_product(const Groups& groups, const PairRow* rows, std::size_t pairs, int width, double* batch,
                    double* scratch) {
  if (groups.is_wide) return product_of<std::uint64_t>(groups, rows, pairs, width, batch, scratch);
  product_of<std::uint32_t>(groups, rows, pairs, width, batch, scratch);
}

}  // namespace sigmaq::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sigmaq {

HWY_EXPORT(groups_product);

void multiply_groups(const Groups& groups, const PairRow* rows, std::size_t pairs, int width, double* batch,
                     double* scratch) {
  HWY_DYNAMIC_DISPATCH(groups_product)(groups, rows, pairs, width, batch, scratch);
}

}  // namespace sigmaq
#endif
