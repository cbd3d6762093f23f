#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <new>

#include "common/support/notice.h"

namespace sigmaq {

// The one account of a calculation's memory. Every container and LargeVector is charged to it as it is
// allocated, and one that would pass the limit throws OverBudget instead. Estimates only decide how a
// calculation is laid out: if one is wrong, the limit still holds.
class MemoryBudget {
 public:
  // A budget covers the thread that made it, and the threads of that one's parallel loops. For a whole
  // program it also counts, but never refuses, what other threads allocate.
  enum class Scope { kThread, kProgram };

  explicit MemoryBudget(std::size_t limit, Scope scope = Scope::kThread);
  MemoryBudget(const MemoryBudget&) = delete;
  MemoryBudget& operator=(const MemoryBudget&) = delete;
  ~MemoryBudget();

  // This thread's, or null.
  static MemoryBudget* present();

  // Puts a thread under another thread's budget for a while.
  class Share {
   public:
    explicit Share(MemoryBudget* budget);
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share();

   private:
    MemoryBudget* before_;
  };

  // The heap and large vectors each keep what is freed, and neither can use the other's.
  enum Pool { kHeap, kLargeVectors };

  static void charge(Pool pool, std::size_t bytes);
  static void refund(Pool pool, std::size_t bytes);

  std::int64_t used() const { return used_[kHeap] + used_[kLargeVectors]; }
  std::int64_t peak() const { return peak_; }

 private:
  void add(Pool pool, std::int64_t bytes, bool may_refuse);

  std::int64_t limit_;
  std::array<std::atomic<std::int64_t>, 2> used_{};
  std::array<std::atomic<std::int64_t>, 2> resident_{};  // what is used, or freed and still kept
  std::atomic<std::int64_t> peak_ = 0;
  Share own_thread_{this};
};

// The bytes that this thread's budget holds now, and the most that it has; 0 without one.
double memory_used();
double most_memory_used();

class OverBudget : public std::bad_alloc {
 public:
  explicit OverBudget(std::size_t limit) : limit_(limit) {}

  Notice notice() const;
  const char* what() const noexcept override { return "it needs more memory than it is allowed"; }

 private:
  std::size_t limit_;
};

}  // namespace sigmaq
