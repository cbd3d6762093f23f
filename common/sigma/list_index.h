#pragma once

#include <list>
#include <map>

#include "common/sigma/group_index.h"

namespace sigmaq {

// All that is known of a list's groups. It holds no integrals, so density matrices can use what a solve has
// built.
struct ListIndex {
  struct OfLabel {
    Batches batches;
    std::array<std::list<GroupIndex>, 2> indexes;  // unfolded, folded
  };

  ListIndex(Space whole, int electrons) : space(std::move(whole)), tables(space, electrons) {}

  // Null if no index covers all rows of that sector.
  const GroupIndex* of_all_rows(int label, bool is_folded) const {
    if (!labels.contains(label)) return nullptr;
    for (const GroupIndex& index : labels.at(label).indexes.at(is_folded ? 1 : 0))
      if (index.rows().size() == space.rows()) return &index;
    return nullptr;
  }

  Space space;
  PairTables tables;
  Allowance allowance = 0;
  std::map<int, OfLabel> labels;
};

}  // namespace sigmaq
