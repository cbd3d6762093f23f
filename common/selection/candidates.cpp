#include "common/selection/candidates.h"

#include <limits>
#include <tuple>

namespace sigmaq {

// Less than this is what rounding leaves of terms that cancel by symmetry.
constexpr float kLeastScore = 1e-28F;

BestCandidates::BestCandidates(std::size_t count)
    : count_(count), bound_(count == 0 ? std::numeric_limits<float>::infinity() : kLeastScore) {}

void BestCandidates::offer(std::span<const Candidate> offered) {
  if (offered.empty()) return;
  const std::lock_guard lock(mutex_);
  kept_.insert(kept_.end(), offered.begin(), offered.end());
  if (2 * kept_.size() > 3 * count_) drop_worst();
}

std::vector<Candidate> BestCandidates::take() {
  if (kept_.size() > count_) drop_worst();
  return std::move(kept_);
}

void BestCandidates::drop_worst() {
  const auto identity = [](const Candidate& c) {
    return std::tie(c.row_spin, c.row.string, c.row.from, c.row.to, c.column.string, c.column.from,
                    c.column.to);
  };
  std::nth_element(kept_.begin(), kept_.begin() + std::ptrdiff_t(count_), kept_.end(),
                   [&](const Candidate& a, const Candidate& b) {
                     return a.score != b.score ? a.score > b.score : identity(a) < identity(b);
                   });
  bound_ = kept_[count_].score;
  kept_.resize(count_);
}

}  // namespace sigmaq
