#pragma once

#include <atomic>
#include <vector>

#include "common/sigma/short_batches.h"

namespace sigmaq {

// Bytes that indexes may still take.
using Allowance = std::atomic<std::int64_t>;

// One thread's tools for building groups, and its account of them.
struct IndexWork {
  GroupBuilder builder;
  BatchShortener shortener;
  BatchContents contents;
  double seconds = 0;  // on groups that were kept
  std::size_t kept_bytes = 0;
  std::size_t rebuilt_bytes = 0;
};

// The groups that hold a determinant of some rows. Each batch's are built at their first use, and are kept
// while the allowance lasts; the rest are built again each time.
class GroupIndex {
 public:
  struct Batch {
    enum State : std::uint8_t { kNew, kEmpty, kKept, kRebuilt };

    std::uint32_t id = 0;
    std::uint32_t size = 0;
    State state = kNew;
    Groups groups;
    std::optional<ShortBatch> listed{};  // only of one that is kept, for some of the rows
  };

  GroupIndex(const Batches& batches, const TargetRows& targets, Allowance& allowance);
  GroupIndex(const GroupIndex&) = delete;
  GroupIndex& operator=(const GroupIndex&) = delete;
  ~GroupIndex();

  Interval rows() const { return targets_.rows; }
  const SumLayout& sum_layout() const { return sum_layout_; }

  // Work for one thread at a time, longest first.
  const std::vector<std::span<Batch>>& runs(PairKind kind) { return runs_[kind]; }

  // Those that may have groups, in no particular order.
  const std::vector<Batch>& batches(PairKind kind) const { return batches_[kind]; }

  // Null if the batch has none. Groups that are not kept last until `work` is used again.
  const Groups* groups_of(PairKind kind, Batch& batch, IndexWork& work);

 private:
  struct Arena {
    std::vector<LargeVector<std::uint64_t>> pieces;
    std::size_t used = 0;  // words of the last piece
    std::size_t bytes = 0;
  };

  void list_batches(PairKind kind);
  std::size_t shorten(PairKind kind, Batch& batch, std::size_t member_bytes, IndexWork& work);
  const void* keep(const void* members, std::size_t bytes, bool must);

  const Batches& layout_;
  TargetRows targets_;
  SumLayout sum_layout_;
  Allowance& allowance_;
  std::array<std::vector<Batch>, 3> batches_;
  std::array<std::vector<std::span<Batch>>, 3> runs_;
  std::vector<Arena> arenas_;  // by thread
};

}  // namespace sigmaq
