#include "common/sigma/short_batches.h"

#include <numeric>

namespace sigmaq {

SumLayout::SumLayout(const Space& unfolded, const TargetRows& targets)
    : places_(targets.rows.last), row_start_(targets.rows.last) {
  const auto first = std::uint32_t(targets.rows.first), last = std::uint32_t(targets.rows.last);
  for (std::uint32_t row = targets.is_folded ? 0 : first; row < last; ++row) {
    Interval& places = places_[row] = {0, unfolded.betas(row).size()};
    if (row < first) places.first = unfolded.place_in_row(row, first);
    if (targets.is_folded && last < unfolded.rows()) places.last = unfolded.place_in_row(row, last);
    row_start_[row] = size_ - places.first;
    size_ += places.size();
  }
}

std::optional<ShortBatch> BatchShortener::shorten(const Batches& batches, PairKind kind, std::uint32_t id,
                                                  std::size_t size, const SumLayout& layout,
                                                  const Groups& groups) {
  // A listed determinant costs about twice what one in a long run does.
  constexpr double kMostUsed = 0.6;
  const Space& space = batches.space();
  if (space.size() >= ShortBatch::kUnmirrored) return std::nullopt;
  is_used_.assign(size, 0);
  std::uint8_t* const is_used = is_used_.data();
  for_each_group(groups, [&, groups](const auto* members, std::size_t count, std::size_t, double) {
    for (std::size_t s = 0; s < count; ++s) is_used[groups.place_of(members[s])] = 1;
  });
  const std::size_t used = std::accumulate(is_used, is_used + size, std::size_t{0});
  if (kind != kBothAlpha && double(used) > kMostUsed * double(size)) return std::nullopt;

  // Nothing here branches on the data: an unwanted entry is written and then overwritten.
  if (new_place_.size() < size) new_place_.resize(size);
  for (auto* list : {&list_, &others_, &sums_})
    if (list->size() <= 2 * used) list->resize(2 * used + 1);
  std::uint32_t summed = 0, others = 0;
  std::size_t place = 0;
  batches.for_each_run(kind, id, [&](std::size_t row, std::size_t first, std::size_t count) {
    const std::size_t in_row = first - space.row_start[row];
    const Interval with_sums = layout.places_in(row);
    const std::uint32_t* const betas = space.betas(row).data() + in_row;
    for (std::size_t i = 0; i < count; ++i, ++place) {
      const std::uint32_t determinant =
          std::uint32_t(first + i) + (betas[i] == row ? ShortBatch::kUnmirrored : 0);
      if (with_sums.contains(in_row + i)) {
        new_place_[place] = summed;
        list_[summed] = determinant;
        sums_[summed] = std::uint32_t(layout.row_start()[row] + in_row + i);
        summed += is_used[place];
      } else {
        // These count back from the end.
        new_place_[place] = std::uint32_t(used) - 1 - others;
        others_[others] = determinant;
        others += is_used[place];
      }
    }
  });
  std::reverse_copy(others_.data(), others_.data() + others, &list_[summed]);
  std::copy_n(sums_.data(), summed, &list_[used]);

  for_each_group(groups,
                 [&, groups]<class Member>(const Member* members, std::size_t count, std::size_t, double) {
                   const Member code = (Member{1} << groups.shift) - 1;
                   for (Member& member : std::span(const_cast<Member*>(members), count))
                     member = Member{new_place_[groups.place_of(member)]} << groups.shift | (member & code);
                 });
  return ShortBatch{list_.data(), std::uint32_t(used), summed};
}

}  // namespace sigmaq
