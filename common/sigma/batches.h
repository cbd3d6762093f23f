#pragma once

#include <array>
#include <memory>

#include "common/chemistry/removals.h"
#include "common/sigma/group_builder.h"
#include "common/sigma/pair_numbers.h"

namespace sigmaq {

// What all sectors of a list share. The arrays are by kind.
struct PairTables {
  // With one electron removed in place of two, there are no batches of opposite spins.
  PairTables(const Space& space, int electrons);

  std::array<std::shared_ptr<const Removals>, 3> removals;  // from the strings that vary along a segment
  PairNumbersByKind pairs;
  Lists<Removal> alpha_parents;
};

// The rows whose σ is wanted. Determinant (a, b) belongs to row a, or when folded to row max(a, b).
struct TargetRows {
  Interval rows;
  bool is_folded = false;
  // For some rows of a folded sector, by remainder: whether one of their strings has it. Only the batches of
  // those are used, and a group whose mirror image lies in another batch stands for that.
  std::vector<std::uint8_t> has_batch{};
};

// The determinants of one label, cut into batches that are closed under grouping.
//
// In a folded sector x is its own mirror image under alpha <-> beta, and so is every group. Only one of each
// two mirrored groups is then described, and folding the result adds the other.
class Batches {
 public:
  Batches(const PairTables& tables, Space unfolded) : tables_(tables), space_(std::move(unfolded)) {}

  const Space& space() const { return space_; }

  // Needed once before any batch of two alpha electrons.
  void find_columns();

  TargetRows targets_in(Interval rows, bool is_folded) const;
  std::size_t count(PairKind kind, bool is_folded) const;
  void describe(PairKind kind, std::uint32_t id, const TargetRows& targets, BatchContents& contents) const;

  // Calls visit(row, first, count) for each run of adjacent determinants, in the order of the batch.
  template <class Visit>
  void for_each_run(PairKind kind, std::uint32_t id, Visit visit) const {
    const std::uint64_t* const start = space_.row_start.data();
    if (kind != kBothAlpha)
      return for_each_row(kind, id, [&](Removal row) {
        visit(row.other, start[row.other], start[row.other + 1] - start[row.other]);
      });
    for (std::size_t i = column_rows_.start[id]; i < column_rows_.start[id + 1]; ++i)
      visit(column_rows_.items[i], start[column_rows_.items[i]] + column_places_[i], 1);
  }

 private:
  template <class Visit>
  void for_each_row(PairKind kind, std::uint32_t id, Visit visit) const {
    if (kind == kBothBeta) return visit(Removal{id, 0});
    for (const Removal parent : tables_.alpha_parents[id]) visit(parent);
  }

  const PairTables& tables_;
  Space space_;
  Lists<std::uint32_t> column_rows_;          // by beta string
  LargeVector<std::uint32_t> column_places_;  // beside them: the place in that row
};

}  // namespace sigmaq
