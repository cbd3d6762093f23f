#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "common/support/parallel.h"

namespace sigmaq {

// Has all threads write to the pages of a block whose contents do not matter yet.
inline void touch_pages(void* block, std::size_t bytes) {
  constexpr std::size_t kSmallestPage = 4096, kForAThread = 64 * kSmallestPage;
  parallel_runs(bytes, kForAThread, [block](std::size_t first, std::size_t last) {
    for (std::size_t at = first; at < last; at += kSmallestPage) static_cast<volatile char*>(block)[at] = 0;
  });
}

// Reserves room for `count` items that are about to be written. To fault fresh pages in takes longer than to
// fill them, and one thread would put them all on its own socket.
template <class T>
void make_room(std::vector<T>& items, std::size_t count) {
  constexpr std::size_t kLeastBytes = 1 << 20;
  if (count < items.size() + kLeastBytes / sizeof(T)) return;
  if (count <= items.capacity())
    return touch_pages(items.data() + items.size(), (count - items.size()) * sizeof(T));
  std::vector<T> roomy;
  roomy.reserve(std::max(count, 2 * items.size()));
  touch_pages(roomy.data(), count * sizeof(T));
  roomy.assign(items.begin(), items.end());
  items.swap(roomy);
}

// New items are zero.
template <class T>
void resize_on_all_threads(std::vector<T>& items, std::size_t count) {
  make_room(items, count);
  items.resize(count);
}

}  // namespace sigmaq
