#pragma once

#include <optional>

#include "common/sigma/batches.h"

namespace sigmaq {

// Where the sums of σ lie for the determinants of some rows' functions, and for no others.
class SumLayout {
 public:
  SumLayout(const Space& unfolded, const TargetRows& targets);

  std::size_t size() const { return size_; }
  Interval places_in(std::size_t row) const { return row < places_.size() ? places_[row] : Interval(); }
  // By row: where its place 0 would lie.
  const std::vector<std::uint64_t>& row_start() const { return row_start_; }

 private:
  std::vector<Interval> places_;
  std::vector<std::uint64_t> row_start_;
  std::size_t size_ = 0;
};

// A share of the rows needs only some determinants of most batches. Such a batch lists them, and its groups
// count their places in that list.
struct ShortBatch {
  static constexpr std::uint32_t kUnmirrored = 1U << 31;

  // Places in the unfolded sector, with kUnmirrored added to a determinant that is its own mirror image.
  const std::uint32_t* determinants = nullptr;
  std::uint32_t size = 0;
  std::uint32_t summed = 0;  // the first so many have sums, whose rising places follow the determinants

  const std::uint32_t* sums() const { return determinants + size; }
  std::size_t bytes() const { return sizeof(std::uint32_t) * (std::size_t{size} + summed); }
};

// One for each thread.
class BatchShortener {
 public:
  // If that pays, it renumbers the members of `groups`, which it may overwrite. The list lasts until the next
  // call.
  std::optional<ShortBatch> shorten(const Batches& batches, PairKind kind, std::uint32_t id, std::size_t size,
                                    const SumLayout& layout, const Groups& groups);

 private:
  std::vector<std::uint8_t> is_used_;
  LargeVector<std::uint32_t> new_place_;
  LargeVector<std::uint32_t> list_, others_, sums_;
};

}  // namespace sigmaq
