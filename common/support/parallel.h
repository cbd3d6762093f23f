#pragma once

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <exception>
#include <functional>
#include <utility>

#include "common/support/memory_budget.h"

namespace sigmaq {

// While it exists, its thread calls `check` between the steps of every loop below. A host program can so end
// any long computation within moments, by throwing from there.
class LoopCheck {
 public:
  explicit LoopCheck(std::function<void()> check)
      : check_(std::move(check)), outer_(std::exchange(innermost_, this)) {}
  LoopCheck(const LoopCheck&) = delete;
  LoopCheck& operator=(const LoopCheck&) = delete;
  ~LoopCheck() { innermost_ = outer_; }

  static void run() {
    if (innermost_ != nullptr) innermost_->check_();
  }

 private:
  static inline thread_local const LoopCheck* innermost_ = nullptr;
  std::function<void()> check_;
  const LoopCheck* outer_;
};

// Calls body(i) for every i below `count`, handing them out in order to whichever thread is free. An
// exception, which must not leave an OpenMP region, is thrown again outside it.
template <class Body>
void parallel_for(std::size_t count, const Body& body) {
  std::atomic<std::size_t> next = 0;
  std::exception_ptr failure;
  MemoryBudget* const budget = MemoryBudget::present();
#pragma omp parallel if (count > 1)
  try {
    const MemoryBudget::Share share(budget);
    for (std::size_t i = next++; i < count; i = next++) {
      LoopCheck::run();
      body(i);
    }
  } catch (...) {
    next = count;
#pragma omp critical(sigmaq_failure)
    failure = std::current_exception();
  }
  if (failure) std::rethrow_exception(failure);
}

// Calls body(first, last) on runs of at most `grain` that cover [0, count).
template <class Body>
void parallel_runs(std::size_t count, std::size_t grain, const Body& body) {
  parallel_for((count + grain - 1) / grain,
               [&](std::size_t run) { body(run * grain, std::min(count, (run + 1) * grain)); });
}

}  // namespace sigmaq
