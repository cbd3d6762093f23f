#pragma once

#include <atomic>
#include <mutex>
#include <span>
#include <vector>

#include "common/selection/amplitudes.h"

namespace sigmaq {

// A determinant outside the space.
struct Candidate {
  float score;
  Spin row_spin;
  Origin row, column;
};

// Keeps the best of the candidates that threads offer, whatever their order.
class BestCandidates {
 public:
  explicit BestCandidates(std::size_t count);

  // Nothing under this score will be kept.
  float bound() const { return bound_.load(std::memory_order_relaxed); }
  void offer(std::span<const Candidate> offered);
  std::vector<Candidate> take();

 private:
  void drop_worst();

  std::size_t count_;
  std::atomic<float> bound_;
  std::mutex mutex_;
  std::vector<Candidate> kept_;
};

}  // namespace sigmaq
