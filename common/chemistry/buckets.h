#pragma once

#include <numeric>

#include "common/chemistry/removals.h"
#include "common/support/parallel.h"

namespace sigmaq {

// A stable counting sort on all threads. generate(some, emit) calls emit(bucket, item) for each of some of
// the `count` items, in order. It is called twice.
template <class Item, class Generate>
Lists<Item> sorted_into_buckets(std::size_t count, std::size_t buckets, const Generate& generate) {
  // Each stretch has a counter for every bucket, and those must stay small beside its items.
  const std::size_t stretches =
      std::min<std::size_t>(omp_get_max_threads(), count / (4 * buckets + (1 << 14)) + 1);
  const auto stretch = [&](std::size_t s) {
    return Interval{count * s / stretches, count * (s + 1) / stretches};
  };
  std::vector<LargeVector<std::uint64_t>> next(stretches);
  parallel_for(stretches, [&](std::size_t s) {
    next[s].assign(buckets, 0);
    generate(stretch(s), [sizes = next[s].data()](std::size_t bucket, const Item&) { ++sizes[bucket]; });
  });
  Lists<Item> lists{std::vector<std::uint64_t>(buckets + 1), LargeVector<Item>(count)};
  parallel_runs(buckets, 1 << 14, [&](std::size_t first, std::size_t last) {
    for (LargeVector<std::uint64_t>& own : next)
      for (std::size_t b = first; b < last; ++b)
        own[b] = std::exchange(lists.start[b + 1], lists.start[b + 1] + own[b]);
  });
  std::partial_sum(lists.start.begin(), lists.start.end(), lists.start.begin());
  parallel_for(stretches, [&](std::size_t s) {
    std::ranges::transform(next[s], lists.start, next[s].begin(), std::plus());
    generate(stretch(s), [places = next[s].data(), items = lists.items.data()](
                             std::size_t bucket, const Item& item) { items[places[bucket]++] = item; });
  });
  return lists;
}

// Calls visit(list, item) for some items of lists that lie end to end, and begin at `starts`.
template <class Visit>
void for_each_item(std::span<const std::uint64_t> starts, Interval items, const Visit& visit) {
  if (items.empty()) return;
  auto list = std::uint32_t(std::ranges::upper_bound(starts, items.first) - starts.begin() - 1);
  for (std::size_t item = items.first; item < items.last; ++list)
    for (const std::size_t end = std::min<std::size_t>(items.last, starts[list + 1]); item < end; ++item)
      visit(list, item);
}

// Calls visit(index, determinant) for some of a space's.
template <class Visit>
void for_each_determinant(const Space& space, Interval some, const Visit& visit) {
  const std::uint32_t* const betas = space.beta_ids->data();
  for_each_item(space.row_start, some, [&](std::uint32_t row, std::size_t d) {
    visit(d, Determinant{row, betas[space.beta_start[row] + d - space.row_start[row]]});
  });
}

// The same for all, on all threads.
template <class Visit>
void for_each_determinant(const Space& space, const Visit& visit) {
  parallel_runs(space.size(), 1 << 15, [&](std::size_t first, std::size_t last) {
    for_each_determinant(space, {first, last}, visit);
  });
}

}  // namespace sigmaq
