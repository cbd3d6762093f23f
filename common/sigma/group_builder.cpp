#include "common/sigma/group_builder.h"

#include <stdexcept>

namespace sigmaq {
namespace {

// Groups are ordered by size up to here, which makes their loops predictable, and by label beyond.
constexpr std::size_t kLargestSizeClass = 24;

// Members start here. The places before take what is not wanted, which spares a branch: the header of a small
// group, and the member of a group of one, whose count of 1 already points there.
constexpr std::uint32_t kFirstPlace = 2;

template <class Array>
void ensure_size(Array& array, std::size_t size) {
  if (array.size() < size) array = Array(), array.resize(size + size / 8);
}

}  // namespace

GroupBuilder::Built GroupBuilder::build(const BatchContents& batch) {
  const std::size_t size = batch.size();
  const std::size_t most_found = size * batch.removals->most_of_a_string + 1;
  if (most_found > UINT32_MAX / 2)
    throw std::length_error("over 2^31 pairs of electrons share one remainder string");
  if (count_.size() < batch.removals->remainders) {
    count_.resize(batch.removals->remainders);
    touched_.resize(count_.size() + 1);
    targets_.resize(count_.size());
  }
  if (std::bit_width(size) + batch.code_bits <= 32) return build_with(batch, most_found, narrow_);
  return build_with(batch, most_found, wide_);
}

// Nothing here branches on the data: an unwanted entry is written and then overwritten.
template <class Member, bool kTargets>
std::size_t GroupBuilder::collect(const BatchContents& batch, typename Buffers<Member>::Found* found) {
  const std::uint64_t* const start = batch.removals->of_string.start.data();
  const Removal* const removals = batch.removals->of_string.items.data();
  const std::uint32_t last_remainder = batch.last_remainder;
  const std::uint8_t* const has_batch = batch.has_batch;
  const Member step = Member{1} << batch.code_bits;
  std::uint32_t* const count = count_.data();
  std::uint32_t* touched = touched_.data();
  auto* next = found;
  Member offset = 0;
  for (const Segment segment : batch.segments) {
    const std::array<Interval, 2> runs{kTargets ? segment.targets : Interval{0, segment.targets.first},
                                       Interval{segment.targets.last, segment.strings.size()}};
    for (const Interval run : std::span(runs).first(kTargets ? 1 : 2)) {
      Member place = Member(offset + run.first) * step | segment.odd;
      for (const std::uint32_t string : segment.strings.subspan(run.first, run.size())) {
        const Removal* const end = removals + start[string + 1];
        for (const Removal* removal = removals + start[string]; removal != end; ++removal) {
          const std::uint32_t remainder = removal->other;
          *next = {remainder, place ^ segment.codes[removal->tag]};
          if constexpr (!kTargets)
            next += count[remainder] != 0;
          else
            next += (remainder <= last_remainder) | (has_batch != nullptr && has_batch[remainder] == 0);
        }
        place += step;
      }
    }
    offset += Member(segment.strings.size());
  }
  for (const auto* entry = found; entry != next; ++entry) {
    const std::uint32_t remainder = entry->remainder;
    const std::uint32_t before = count[remainder]++;
    if constexpr (kTargets) *touched = remainder, touched += before == 0;
  }
  if constexpr (kTargets) touched_count_ = touched - touched_.data();
  return next - found;
}

// The groups of two or more, but for that of `last_remainder`, which lies just past their end.
std::span<const GroupBuilder::Kept> GroupBuilder::list_kept(std::uint32_t last_remainder) {
  ensure_size(kept_, touched_count_ + 1);
  const std::uint32_t* const count = count_.data();
  const std::uint32_t* targets = targets_.data();
  Kept last{last_remainder, 0, 0};
  Kept* next = kept_.data();
  for (const std::uint32_t remainder : std::span(touched_).first(touched_count_)) {
    const Kept group{remainder, count[remainder], *targets++};
    if (remainder == last_remainder) {
      last = group;
      continue;
    }
    *next = group;
    next += std::size_t(group.size > 1);
  }
  *next = last;
  return {kept_.data(), next};
}

template <class Member>
std::size_t GroupBuilder::place_groups(const BatchContents& batch, Groups& groups,
                                       LargeVector<Member>& buffer) {
  const std::span<const Kept> kept = list_kept(batch.last_remainder);
  const Kept halved = kept_[kept.size()];
  // Sizes come in no order, so these are arithmetic and not branches.
  const auto class_of = [](std::uint32_t size) { return std::min<std::uint32_t>(size, kLargestSizeClass); };
  const auto is_large = [](std::uint32_t size) { return (std::uint32_t(kSmallGroup) - size) >> 31; };
  std::array<std::uint32_t, kLargestSizeClass + 1> next{};
  std::uint32_t large = halved.size > 1 ? 1 : 0;
  for (const Kept& group : kept) {
    next[class_of(group.size)] += group.size + 2 * is_large(group.size);
    large += is_large(group.size);
  }
  groups.large = large;
  for (std::size_t size = 2; size <= kSmallGroup; ++size)
    groups.small[size] = std::uint32_t(next[size] / size);
  std::uint32_t end = kFirstPlace;
  for (std::uint32_t& room : next) end += std::exchange(room, end);
  ensure_size(buffer, end + 2 + halved.size);
  Member* const members = buffer.data();
  std::uint32_t* const count = count_.data();
  const auto place = [&](const Kept& group, std::uint32_t first, std::uint32_t has_header,
                         std::uint32_t is_halved) {
    Member* const header = members + (first & -has_header);
    header[0] = group.size;
    header[1] = 2 * group.targets + is_halved;
    count[group.remainder] = first + 2 * has_header;
    return first + 2 * has_header + group.size;
  };
  for (const Kept group : kept) {
    std::uint32_t& first = next[class_of(group.size)];
    first = place(group, first, is_large(group.size), 0);
  }
  if (halved.size > 1) end = place(halved, end, 1, 1);
  return end - kFirstPlace;
}

template <class Member>
GroupBuilder::Built GroupBuilder::build_with(const BatchContents& batch, std::size_t most_found,
                                             Buffers<Member>& buffers) {
  ensure_size(buffers.found, most_found);
  std::size_t found = collect<Member, true>(batch, buffers.found.data());
  if (touched_count_ * 8 > batch.removals->remainders) {
    // In order of remainder, groups of one label follow each other and their block of V stays in cache.
    std::uint32_t* touched = touched_.data();
    std::uint32_t remainder = 0;
    for (const std::uint32_t count : std::span(count_).first(batch.removals->remainders))
      *touched = remainder++, touched += std::min(count, 1U);
  }
  for (std::size_t i = 0; i < touched_count_; ++i) targets_[i] = count_[touched_[i]];
  found += collect<Member, false>(batch, buffers.found.data() + found);

  Built built{{nullptr, sizeof(Member) == 8, batch.code_bits}};
  built.bytes = place_groups(batch, built.groups, buffers.members) * sizeof(Member);
  Member* const members = buffers.members.data();
  std::uint32_t* const next = count_.data();
  if (built.bytes != 0)
    for (const auto [remainder, member] : std::span(buffers.found).first(found))
      members[next[remainder]++] = member;
  for (std::size_t i = 0; i < touched_count_; ++i) next[touched_[i]] = 0;
  built.groups.members = members + kFirstPlace;
  return built;
}

}  // namespace sigmaq
