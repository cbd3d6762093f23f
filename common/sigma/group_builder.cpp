#include "common/sigma/group_builder.h"

#include <stdexcept>

namespace sigmaq {
namespace {

// Groups are ordered by size up to here, which makes their loops predictable, and by label beyond.
constexpr std::size_t kLargestSizeClass = 24;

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
  const int shift = batch.code_bits;
  std::uint32_t* const count = count_.data();
  std::uint32_t* touched = touched_.data();
  auto* next = found;
  std::size_t offset = 0;
  for (const Segment segment : batch.segments) {
    const auto collect_run = [&](std::size_t first, std::size_t last) {
      for (std::size_t i = first; i < last; ++i) {
        const Member place = Member(offset + i) << shift | segment.odd;
        const Removal* const end = removals + start[segment.strings[i] + 1];
        for (const Removal* removal = removals + start[segment.strings[i]]; removal != end; ++removal) {
          const std::uint32_t remainder = removal->other;
          const std::uint32_t before = count[remainder];
          const bool is_wanted = kTargets ? remainder <= last_remainder : before != 0;
          *next = {remainder, place ^ segment.codes[removal->tag]};
          next += is_wanted;
          count[remainder] = before + is_wanted;
          if constexpr (kTargets) *touched = remainder, touched += is_wanted & (before == 0);
        }
      }
    };
    if constexpr (kTargets) {
      collect_run(segment.targets.first, segment.targets.last);
    } else {
      collect_run(0, segment.targets.first);
      collect_run(segment.targets.last, segment.strings.size());
    }
    offset += segment.strings.size();
  }
  if constexpr (kTargets) touched_count_ = touched - touched_.data();
  return next - found;
}

template <class Member>
std::size_t GroupBuilder::place_groups(const BatchContents& batch, Groups& groups,
                                       LargeVector<Member>& members) {
  const auto class_of = [&](std::uint32_t remainder) -> std::size_t {
    const std::uint32_t size = count_[remainder];
    return remainder == batch.last_remainder && size > 1 ? kLargestSizeClass
                                                         : std::min<std::size_t>(size, kLargestSizeClass);
  };
  const auto room_for = [](std::size_t size, std::size_t size_class) {
    return size_class <= 1 ? 0 : size + (size_class > kSmallGroup ? 2 : 0);
  };
  std::array<std::uint32_t, kLargestSizeClass + 1> next{};
  for (const std::uint32_t remainder : std::span(touched_).first(touched_count_)) {
    const std::size_t size_class = class_of(remainder);
    next[size_class] += std::uint32_t(room_for(count_[remainder], size_class));
    groups.large += size_class > kSmallGroup ? 1 : 0;
  }
  for (std::size_t size = 2; size <= kSmallGroup; ++size)
    groups.small[size] = std::uint32_t(next[size] / size);
  std::uint32_t total = 0;
  for (std::uint32_t& room : next) total += std::exchange(room, total);
  next[1] = total;  // groups of one all land on a spare place past the end
  ensure_size(members, total + 3);
  for (std::size_t i = 0; i < touched_count_; ++i) {
    const std::uint32_t remainder = touched_[i];
    const std::uint32_t size = count_[remainder];
    const std::size_t size_class = class_of(remainder);
    const std::uint32_t first = next[size_class];
    next[size_class] += std::uint32_t(room_for(size, size_class));
    // A small group's header goes to the spare place too.
    Member* header = &members[size_class > kSmallGroup ? first : total];
    header[0] = size;
    header[1] = 2 * targets_[i] + (remainder == batch.last_remainder ? 1 : 0);
    count_[remainder] = first + (size_class > kSmallGroup ? 2 : 0);
  }
  return total;
}

template <class Member>
GroupBuilder::Built GroupBuilder::build_with(const BatchContents& batch, std::size_t most_found,
                                             Buffers<Member>& buffers) {
  ensure_size(buffers.found, most_found);
  std::size_t found = collect<Member, true>(batch, buffers.found.data());
  if (touched_count_ * 8 > batch.removals->remainders) {
    // In order of remainder, groups of one label follow each other and their block of V stays in cache.
    touched_count_ = 0;
    for (std::uint32_t remainder = 0; remainder < batch.removals->remainders; ++remainder)
      touched_[touched_count_] = remainder, touched_count_ += count_[remainder] != 0 ? 1 : 0;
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
  built.groups.members = members;
  return built;
}

}  // namespace sigmaq
