#include "common/support/memory_budget.h"

#include <malloc.h>

#include <algorithm>
#include <utility>

#include "common/support/large_vector.h"
#include "common/support/resources.h"

namespace sigmaq {
namespace {

// Smaller blocks are too many to count, and too small to matter.
constexpr std::size_t kSmallestCounted = 1 << 10;

// The account may pass the limit by this much, so that a small input is read before its needs are judged.
constexpr std::int64_t kLeeway = 16 << 20;

// Blocks under this size may pass that by as much again, so that an error can still be reported.
constexpr std::int64_t kGrace = 1 << 20;

// Freed memory may pass the limit by this much before it goes back to the system, which takes time.
constexpr std::int64_t kKeptBeyondLimit = 4 << 20;

thread_local MemoryBudget* thread_budget = nullptr;
std::atomic<MemoryBudget*> program_budget = nullptr;

MemoryBudget* counting_budget() { return thread_budget != nullptr ? thread_budget : program_budget.load(); }

void raise_to(std::atomic<std::int64_t>& highest, std::int64_t value) {
  for (std::int64_t seen = highest; seen < value && !highest.compare_exchange_weak(seen, value);) {
  }
}

}  // namespace

MemoryBudget::MemoryBudget(std::size_t limit, Scope scope)
    : limit_(std::int64_t(std::min<std::size_t>(limit, INT64_MAX / 2))) {
  if (scope == Scope::kProgram) program_budget = this;
}

MemoryBudget::~MemoryBudget() {
  if (program_budget == this) program_budget = nullptr;
}

MemoryBudget* MemoryBudget::present() { return thread_budget; }

MemoryBudget::Share::Share(MemoryBudget* budget) : before_(std::exchange(thread_budget, budget)) {}
MemoryBudget::Share::~Share() { thread_budget = before_; }

void MemoryBudget::charge(Pool pool, std::size_t bytes) {
  if (MemoryBudget* budget = counting_budget())
    budget->add(pool, std::int64_t(std::min<std::size_t>(bytes, INT64_MAX / 2)), thread_budget != nullptr);
}

void MemoryBudget::refund(Pool pool, std::size_t bytes) {
  if (MemoryBudget* budget = counting_budget()) budget->used_[pool] -= std::int64_t(bytes);
}

void MemoryBudget::add(Pool pool, std::int64_t bytes, bool may_refuse) {
  const std::int64_t in_pool = used_[pool] += bytes;
  if (may_refuse && used() > limit_ + kLeeway + (bytes < kGrace ? kGrace : 0)) {
    used_[pool] -= bytes;
    throw OverBudget(limit_);
  }
  raise_to(peak_, used());
  raise_to(resident_[pool], in_pool);
  if (resident_[kHeap] + resident_[kLargeVectors] <= std::max(limit_, used()) + kKeptBeyondLimit) return;
  for (const Pool each : {kHeap, kLargeVectors}) resident_[each] = used_[each].load();
  release_freed_memory();
  malloc_trim(0);
}

Notice OverBudget::notice() const {
  return {"this needs more than the {} of memory that are allowed: raise {}", format_bytes(double(limit_)),
          Setting{"memory"}};
}

double memory_used() { return thread_budget == nullptr ? 0 : std::max(0.0, double(thread_budget->used())); }
double most_memory_used() { return thread_budget == nullptr ? 0 : double(thread_budget->peak()); }

// The linker sends sigmaq's own calls of operator new and of the sized operator delete through these. A
// program that loads the library keeps its own operators, and they still do the work.
extern "C" {
void* __real__Znwm(std::size_t bytes);
void __real__ZdlPvm(void* block, std::size_t bytes) noexcept;

void* __wrap__Znwm(std::size_t bytes) {
  if (bytes < kSmallestCounted) return __real__Znwm(bytes);
  MemoryBudget::charge(MemoryBudget::kHeap, bytes);
  try {
    return __real__Znwm(bytes);
  } catch (const std::bad_alloc&) {
    MemoryBudget::refund(MemoryBudget::kHeap, bytes);
    throw;
  }
}

void* __wrap__ZnwmRKSt9nothrow_t(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  try {
    return __wrap__Znwm(bytes);
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

void __wrap__ZdlPvm(void* block, std::size_t bytes) noexcept {
  if (bytes >= kSmallestCounted) MemoryBudget::refund(MemoryBudget::kHeap, bytes);
  __real__ZdlPvm(block, bytes);
}
}

}  // namespace sigmaq
