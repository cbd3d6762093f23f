#pragma once

#include "common/device/code/folding_loops.h"

// Pair groups of a list. An *entry* is a determinant less two electrons. Sorting the entries by what remains
// brings each group together, and one thread then serves one member of a group.
namespace sigmaq::device {

// What remains of a string, and Removal::tag. A spin that loses no electron keeps its string, with tag 0.
struct Remains {
  Index number;
  Index tag;
};

// A key is a group's number, then the pair's in so many bits.
constexpr int kPairBits = 16;
constexpr std::uint64_t kPairMask = (1 << kPairBits) - 1;

// A determinant's place, with two flags.
constexpr Index kIsOdd = 1U << 31;
constexpr Index kIsHalved = 1U << 30;
constexpr Index kPlaceMask = kIsHalved - 1;

// Those of one kind of pair whose alpha remainder lies in a range.
struct Entries {
  In<Strings> determinants;
  ListsIn<Remains> alpha;
  ListsIn<Remains> beta;
  In<Index> codes;  // see PairNumbers
  Index codes_of_an_alpha_tag;
  Index first_alpha;
  Index last_alpha;
  std::uint64_t beta_remainders;
  bool is_triangle;

  template <class Visit>
  SIGMAQ_ANYWHERE void for_each(Index place, const Visit& visit) const {
    const Strings strings = determinants[place];
    for (std::uint64_t i = alpha.start[strings.alpha]; i < alpha.start[strings.alpha + 1]; ++i) {
      const Remains a = alpha.items[i];
      if (a.number < first_alpha || a.number >= last_alpha) continue;
      for (std::uint64_t j = beta.start[strings.beta]; j < beta.start[strings.beta + 1]; ++j) {
        const Remains b = beta.items[j];
        const double weight = is_triangle ? weight_in_triangle(a.number, b.number) : 1;
        if (weight == 0) continue;
        const Index code = codes[a.tag / 2 * codes_of_an_alpha_tag + b.tag];
        visit(((a.number - first_alpha) * beta_remainders + b.number) << kPairBits | code / 2,
              place | ((code ^ a.tag) % 2 * kIsOdd) | (weight == 1 ? 0 : kIsHalved));
      }
    }
  }
};

struct CountEntries {
  Entries entries;
  Pointer<Index> counts;

  SIGMAQ_ANYWHERE void operator()(Index place) const {
    Index count = 0;
    entries.for_each(place, [&](std::uint64_t, Index) { ++count; });
    counts[place] = count;
  }
};

struct ListEntries {
  Entries entries;
  In<Index> starts;
  Pointer<std::uint64_t> keys;
  Pointer<Index> places;

  SIGMAQ_ANYWHERE void operator()(Index place) const {
    Index next = starts[place];
    entries.for_each(place, [&](std::uint64_t key, Index flagged) {
      keys[next] = key;
      places[next++] = flagged;
    });
  }
};

struct SortedEntries {
  In<std::uint64_t> keys;
  In<Index> places;
  Index count;
  In<std::uint8_t> targets;  // by determinant; null if all are

  SIGMAQ_ANYWHERE bool is_target(Index entry) const {
    return targets.is_null() || targets[places[entry] & kPlaceMask] != 0;
  }
};

// Marks the first entry of each group that has several members, and a target among them.
struct FindGroups {
  SortedEntries entries;
  Pointer<Index> is_first;
  Pointer<std::uint16_t> sizes;

  SIGMAQ_ANYWHERE void operator()(Index first) const {
    const std::uint64_t group = entries.keys[first] >> kPairBits;
    is_first[first] = 0;
    if (first != 0 && entries.keys[first - 1] >> kPairBits == group) return;
    Index last = first;
    bool has_target = false;
    for (; last < entries.count && entries.keys[last] >> kPairBits == group; ++last)
      has_target = has_target || entries.is_target(last);
    sizes[first] = std::uint16_t(last - first);
    is_first[first] = has_target && last - first > 1 ? 1 : 0;
  }
};

// Nearby groups are to be sorted by size, so that neighbouring threads loop equally long.
struct RankGroups {
  static constexpr int kNearbyBits = 18;

  In<Index> groups_before;
  In<std::uint16_t> sizes;
  Pointer<std::uint64_t> ranks;
  Pointer<Index> firsts;

  SIGMAQ_ANYWHERE void operator()(Index entry) const {
    const Index group = groups_before[entry];
    if (groups_before[entry + 1] == group) return;
    ranks[group] = std::uint64_t{entry >> kNearbyBits} << kPairBits | sizes[entry];
    firsts[group] = entry;
  }
};

struct SizeGroups {
  In<std::uint64_t> ranks;
  Pointer<Index> sizes;

  SIGMAQ_ANYWHERE void operator()(Index group) const { sizes[group] = Index(ranks[group] & kPairMask); }
};

// For the count of a product's operations.
struct AddSquares {
  static constexpr std::size_t kAtOnce = 256;

  In<Index> sizes;
  std::size_t count;
  Pointer<double> sum;

  SIGMAQ_ANYWHERE void operator()(Index part) const {
    double squares = 0;
    for (std::size_t i = part * kAtOnce; i < (part + 1) * kAtOnce && i < count; ++i)
      squares += double(sizes[i]) * sizes[i];
    add_to(sum[0], squares);
  }
};

struct alignas(4) InGroup {
  std::uint16_t before;  // members
  std::uint16_t size;    // 0 for a member that is no target
};

struct LayOutGroups {
  SortedEntries entries;
  In<Index> firsts;
  In<Index> starts;
  Pointer<Index> places;
  Pointer<std::uint16_t> pairs;
  Pointer<InGroup> in_group;

  SIGMAQ_ANYWHERE void operator()(Index group) const {
    const Index from = firsts[group], to = starts[group], size = starts[group + 1] - to;
    for (Index k = 0; k < size; ++k) {
      places[to + k] = entries.places[from + k];
      pairs[to + k] = std::uint16_t(entries.keys[from + k] & kPairMask);
      in_group[to + k] = {std::uint16_t(k), std::uint16_t(entries.is_target(from + k) ? size : 0)};
    }
  }
};

// V between a target pair and source pair s lies at start + s × stride.
struct PairColumn {
  std::int64_t start;
  std::int64_t stride;
};

template <Index kWidth>
struct GatherMembers {
  In<Index> places;
  In<double> x;
  Pointer<double> gathered;

  SIGMAQ_ANYWHERE void operator()(Index member) const {
    const Index place = places[member];
    for (std::size_t v = 0; v < kWidth; ++v)
      gathered[std::size_t{member} * kWidth + v] =
          with_sign(x[std::size_t{place & kPlaceMask} * kWidth + v], (place & kIsOdd) != 0);
  }
};

template <Index kWidth>
struct MultiplyMembers {
  In<Index> places;
  In<std::uint16_t> pairs;
  In<InGroup> in_group;
  In<PairColumn> columns;
  In<double> integrals;
  In<double> gathered;
  double rounder;  // see rounder_for
  Pointer<double> sums;

  SIGMAQ_ANYWHERE void operator()(Index member) const {
    const InGroup group = in_group[member];
    if (group.size == 0) return;
    const PairColumn column = columns[pairs[member]];
    std::array<double, kWidth> terms{};
    for (Index source = member - group.before, last = source + group.size; source < last; ++source) {
      const double element = integrals[column.start + pairs[source] * column.stride];
      for (std::size_t v = 0; v < kWidth; ++v)
        terms[v] += element * gathered[std::size_t{source} * kWidth + v];
    }
    const Index place = places[member];
    const double factor = with_sign((place & kIsHalved) != 0 ? 0.5 : 1, (place & kIsOdd) != 0);
    for (std::size_t v = 0; v < kWidth; ++v)
      add_to(sums[std::size_t{place & kPlaceMask} * kWidth + v], (factor * terms[v] + rounder) - rounder);
  }
};

}  // namespace sigmaq::device
