#include "common/sigma/batches.h"

#include "common/chemistry/buckets.h"

namespace sigmaq {

PairTables::PairTables(const Space& space, int electrons) : pairs(number_pairs(space, electrons)) {
  const bool is_shared = space.strings[kAlpha] == space.strings[kBeta];
  const auto removals_of = [&](Spin spin, int count) {
    return std::make_shared<const Removals>(find_removals(*space.strings[spin], space.symmetry, count));
  };
  removals[kOppositeSpins] = electrons == 2 ? removals_of(kBeta, 1) : std::make_shared<const Removals>();
  removals[kBothBeta] = removals_of(kBeta, electrons);
  removals[kBothAlpha] = is_shared ? removals[kBothBeta] : removals_of(kAlpha, electrons);
  if (electrons == 2)
    alpha_parents = (is_shared ? removals[kOppositeSpins] : removals_of(kAlpha, 1))->parents();
}

void Batches::find_columns() {
  if (column_rows_.size() != 0) return;
  const auto by_column = [&](const auto& value_of) {
    return sorted_into_buckets<std::uint32_t>(
        space_.size(), space_.strings[kBeta]->size(), [&](Interval some, const auto& emit) {
          for_each_determinant(space_, some,
                               [&](std::size_t d, Determinant at) { emit(at.beta, value_of(d, at.alpha)); });
        });
  };
  column_places_ = by_column([&](std::size_t d, std::uint32_t row) {
                     return std::uint32_t(d - space_.row_start[row]);
                   }).items;
  column_rows_ = by_column([](std::size_t, std::uint32_t row) { return row; });
}

TargetRows Batches::targets_in(Interval rows, bool is_folded) const {
  TargetRows targets{rows, is_folded};
  if (!is_folded || rows.size() == space_.rows()) return targets;
  const Removals& removals = *tables_.removals[kOppositeSpins];
  targets.has_batch.resize(removals.remainders);
  for (std::size_t row = rows.first; row < rows.last; ++row)
    for (const Removal removal : removals.of_string[row]) targets.has_batch[removal.other] = 1;
  return targets;
}

std::size_t Batches::count(PairKind kind, bool is_folded) const {
  if (tables_.removals[kind]->remainders == 0 || (kind == kBothAlpha && is_folded)) return 0;
  return kind == kOppositeSpins ? tables_.alpha_parents.size()
                                : space_.strings[kind == kBothBeta ? kAlpha : kBeta]->size();
}

void Batches::describe(PairKind kind, std::uint32_t id, const TargetRows& targets,
                       BatchContents& contents) const {
  const PairNumbers& pairs = *tables_.pairs[kind];
  contents.removals = tables_.removals[kind].get();
  contents.code_bits = pairs.code_bits();
  contents.last_remainder = kind == kOppositeSpins && targets.is_folded ? id : kNoString;
  contents.has_batch =
      kind == kOppositeSpins && !targets.has_batch.empty() ? targets.has_batch.data() : nullptr;
  contents.segments.clear();
  if (contents.has_batch != nullptr && contents.has_batch[id] == 0) return;
  const auto add = [&](std::span<const std::uint32_t> strings, Interval target_strings, Removal lost) {
    const auto place = [&](std::size_t string) -> std::size_t {
      if (strings.empty() || string <= strings.front()) return 0;
      return string > strings.back() ? strings.size()
                                     : std::ranges::lower_bound(strings, string) - strings.begin();
    };
    contents.segments.push_back({strings,
                                 {place(target_strings.first), place(target_strings.last)},
                                 pairs.codes() + 2 * std::size_t(lost.removed()) * space_.orbitals(),
                                 lost.tag & 1});
  };
  const Interval rows = targets.rows;
  if (kind == kBothAlpha) return add(column_rows_[id], rows, {});
  for_each_row(kind, id, [&](Removal row) {
    Interval betas;
    if (rows.contains(row.other)) betas = {0, targets.is_folded ? rows.last : kNoString};
    if (row.other < rows.first && targets.is_folded) betas = rows;
    add(space_.betas(row.other), betas, row);
  });
}

}  // namespace sigmaq
