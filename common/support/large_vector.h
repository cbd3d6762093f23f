#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace sigmaq {

// Aligned to a cache line. Large blocks lie on huge pages, which spares most page faults and TLB misses,
// and go back to the system when freed.
void* allocate_large(std::size_t bytes);
void free_large(void* block, std::size_t bytes);

template <class T>
struct LargeAllocator {
  using value_type = T;

  LargeAllocator() = default;
  template <class U>
  explicit LargeAllocator(const LargeAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_large(count * sizeof(T))); }
  void deallocate(T* block, std::size_t count) { free_large(block, count * sizeof(T)); }

  template <class U>
  void construct(U* place) {
    ::new (place) U;
  }

  bool operator==(const LargeAllocator&) const = default;
};

// Unlike std::vector, it leaves new numbers unset, so that the threads that use them touch them first.
template <class T>
using LargeVector = std::vector<T, LargeAllocator<T>>;

using Vector = LargeVector<double>;

}  // namespace sigmaq
