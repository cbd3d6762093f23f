#include "common/chemistry/string_table.h"

namespace sigmaq {

void StringTable::grow() {
  slots_.assign(2 * slots_.size(), kNoString);
  --shift_;
  for (std::uint32_t id = 0; id < strings_.size(); ++id) slots_[slot_of(strings_[id])] = id;
}

}  // namespace sigmaq
