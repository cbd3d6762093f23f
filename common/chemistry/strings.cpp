#include "common/chemistry/strings.h"

#include "common/support/first_touch.h"

namespace sigmaq {

void StringList::resize(std::size_t count) { resize_on_all_threads(bits_, count * words_); }

void StringList::append(const StringList& more) {
  make_room(bits_, bits_.size() + more.bits_.size());
  bits_.insert(bits_.end(), more.bits_.begin(), more.bits_.end());
}

}  // namespace sigmaq
