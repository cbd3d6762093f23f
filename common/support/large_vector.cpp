#include "common/support/large_vector.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <new>

#include "common/support/memory_budget.h"

namespace sigmaq {
namespace {

constexpr std::size_t kHugePage = 2 << 20;
constexpr std::align_val_t kCacheLine{64};

// Blocks start at varying offsets into their huge page, or equal rows of all vectors would share one cache
// set.
constexpr std::size_t kOffsets = 64 << 10;

// Arm kernels have pages of up to 64 KiB.
std::size_t mapped_size(std::size_t bytes) {
  const auto page = std::size_t(sysconf(_SC_PAGE_SIZE));
  return (bytes + kOffsets + page - 1) / page * page;
}

std::size_t offset_of(const void* block) {
  return (reinterpret_cast<std::size_t>(block) / kHugePage * 0x9e3779b97f4a7c15 >> 40) % (kOffsets / 64) * 64;
}

// A fresh page must be cleared and, in a virtual machine, found by the host, which can cost more than many
// passes over it. Each iteration asks for the same sizes again, so the last blocks freed are kept for that.
class FreedBlocks {
 public:
  void put(void* block, std::size_t size) {
    const std::lock_guard turn(mutex_);
    if (blocks_.size() == kMostKept) release_oldest();
    blocks_.emplace_back(block, size);
  }

  // If none fits, as much as is asked for goes back to the system, so that keeping blocks never raises the
  // peak.
  void* take(std::size_t size) {
    const std::lock_guard turn(mutex_);
    const auto found = std::ranges::find(blocks_, size, &std::pair<void*, std::size_t>::second);
    if (found != blocks_.end()) {
      void* const block = found->first;
      blocks_.erase(found);
      return block;
    }
    for (std::size_t released = 0; released < size && !blocks_.empty();) released += release_oldest();
    return nullptr;
  }

  void release_all() {
    const std::lock_guard turn(mutex_);
    while (!blocks_.empty()) release_oldest();
  }

 private:
  static constexpr std::size_t kMostKept = 32;  // so few that `blocks_` is never charged to a budget

  std::size_t release_oldest() {
    const auto [block, size] = blocks_.front();
    munmap(block, size);
    blocks_.erase(blocks_.begin());
    return size;
  }

  std::mutex mutex_;
  std::vector<std::pair<void*, std::size_t>> blocks_;
};

// Like malloc's, this is the process's own, and must outlive every vector.
FreedBlocks& freed_blocks() {
  static auto* const blocks = new FreedBlocks;
  return *blocks;
}

MemoryBudget::Pool pool_of(std::size_t bytes) {
  return bytes < kHugePage ? MemoryBudget::kHeap : MemoryBudget::kLargeVectors;
}

// Null if the system has no more.
void* obtain(std::size_t bytes) {
  if (bytes < kHugePage) return operator new(bytes, kCacheLine, std::nothrow);
  const std::size_t size = mapped_size(bytes);
  if (void* const block = freed_blocks().take(size)) return static_cast<char*>(block) + offset_of(block);
  void* mapped = mmap(nullptr, size + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  const std::size_t before = -reinterpret_cast<std::size_t>(mapped) % kHugePage;
  char* block = static_cast<char*>(mapped) + before;
  if (before != 0) munmap(mapped, before);
  munmap(block + size, kHugePage - before);
  madvise(block, size, MADV_HUGEPAGE);
  return block + offset_of(block);
}

}  // namespace

void* allocate_large(std::size_t bytes) {
  MemoryBudget::charge(pool_of(bytes), bytes);
  if (void* const block = obtain(bytes)) return block;
  release_freed_memory();
  if (void* const block = obtain(bytes)) return block;
  MemoryBudget::refund(pool_of(bytes), bytes);
  throw std::bad_alloc();
}

void free_large(void* block, std::size_t bytes) {
  MemoryBudget::refund(pool_of(bytes), bytes);
  if (bytes < kHugePage) return operator delete(block, kCacheLine);
  freed_blocks().put(static_cast<char*>(block) - offset_of(block), mapped_size(bytes));
}

void release_freed_memory() { freed_blocks().release_all(); }

}  // namespace sigmaq
