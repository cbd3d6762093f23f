#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace sigmaq {

// Groups up to this size are stored without a header, and multiplied by unrolled code.
constexpr std::size_t kSmallGroup = 8;
constexpr int kWidestBlock = 8;

// The groups of one batch. A member is (place in the batch << shift | pair << 1 | 1 for a minus sign), in 32
// bits where that fits and in 64 otherwise. Small groups come first, by size. Each other group starts with
// its size and with (targets << 1 | 1 to count it half); its targets come before its other members.
struct Groups {
  const void* members = nullptr;
  bool is_wide = false;
  int shift = 0;
  std::array<std::uint32_t, kSmallGroup + 1> small{};  // how many, by size
  std::uint32_t large = 0;

  std::size_t pair_of(std::uint64_t member) const {
    return (member & ((std::uint64_t{1} << shift) - 1)) >> 1;
  }
  std::size_t place_of(std::uint64_t member) const { return member >> shift; }
};

// Calls visit(members, size, targets, weight) for each group. All members of a small one count as targets.
template <class Visit>
void for_each_group(const Groups& groups, const Visit& visit) {
  const auto walk = [&](const auto* members) {
    for (std::size_t size = 2; size <= kSmallGroup; ++size)
      for (std::size_t i = 0; i < groups.small[size]; ++i, members += size) visit(members, size, size, 1.0);
    for (std::size_t i = 0; i < groups.large; ++i, members += 2 + members[0])
      visit(members + 2, members[0], members[1] >> 1, (members[1] & 1) != 0 ? 0.5 : 1.0);
  };
  if (groups.is_wide) return walk(static_cast<const std::uint64_t*>(groups.members));
  walk(static_cast<const std::uint32_t*>(groups.members));
}

// The pairs of one label have adjacent numbers, from and to a multiple of 8.
struct PairRow {
  const double* values;  // values[other pair], for the pairs of the same label
  std::uint32_t first;
  std::uint32_t last;
};

constexpr std::size_t kScratchForEachPair = kWidestBlock + 3;

// σ_t += Σ_s V[pair_t][pair_s] x_s in each group. Each place of `batch` holds `width` x and then `width` σ;
// `width` is 1, 2, 4 or 8. `scratch` is aligned, and starts as zeros or as an earlier call left it.
void multiply_groups(const Groups& groups, const PairRow* rows, std::size_t pairs, int width, double* batch,
                     double* scratch);

}  // namespace sigmaq
