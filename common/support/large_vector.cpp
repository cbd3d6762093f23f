#include "common/support/large_vector.h"

#include <sys/mman.h>

#include <new>

namespace sigmaq {
namespace {

constexpr std::size_t kHugePage = 2 << 20;
constexpr std::align_val_t kCacheLine{64};

std::size_t whole_pages(std::size_t bytes) { return (bytes + 4095) / 4096 * 4096; }

}  // namespace

void* allocate_large(std::size_t bytes) {
  if (bytes < kHugePage) return operator new(bytes, kCacheLine);
  const std::size_t size = whole_pages(bytes);
  void* mapped = mmap(nullptr, size + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  const std::size_t before = -reinterpret_cast<std::size_t>(mapped) % kHugePage;
  char* block = static_cast<char*>(mapped) + before;
  if (before != 0) munmap(mapped, before);
  munmap(block + size, kHugePage - before);
  madvise(block, size, MADV_HUGEPAGE);
  return block;
}

void free_large(void* block, std::size_t bytes) {
  if (bytes < kHugePage) return operator delete(block, kCacheLine);
  munmap(block, whole_pages(bytes));
}

}  // namespace sigmaq
