#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace sigmaq {

// Aligned to a cache line. Large blocks lie on huge pages, which spares most page faults and TLB misses.
void* allocate_large(std::size_t bytes);
void free_large(void* block, std::size_t bytes);

// Freed large blocks are kept for reuse until this is called.
void release_freed_memory();

// For a worker, whose process may wait long for the next job. As the first member, it ends last.
struct ReleaseOnExit {
  ~ReleaseOnExit() { release_freed_memory(); }
};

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

// Unlike std::vector, it leaves new numbers unset.
template <class T>
using LargeVector = std::vector<T, LargeAllocator<T>>;

using Vector = LargeVector<double>;

}  // namespace sigmaq
