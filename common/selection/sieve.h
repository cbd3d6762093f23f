#pragma once

#include <optional>
#include <span>

#include "common/selection/key_table.h"

namespace sigmaq {

// Quick random numbers from 0 up to 1.
class Uniform {
 public:
  explicit Uniform(Key seed) : state_(seed) {}

  double next() {
    state_ = state_ * 0xd1342543de82ef95 + 1;
    return 0x1p-53 * double(std::int64_t(state_ >> 11));
  }

 private:
  Key state_;
};

// Decides which terms of a sum count. Those over the threshold always do. Without a seed the others are
// dropped; with one, each is kept with the chance magnitude / threshold and raised to match, so that the sum
// is unbiased.
class Sieve {
 public:
  Sieve(double threshold, std::optional<Key> seed)
      : least_(seed ? 0 : threshold), range_(seed ? threshold : 0), random_(seed.value_or(0)) {}

  // What a term must exceed. Terms may share a draw.
  double draw() { return least_ + range_ * random_.next(); }
  double least_draw() const { return least_; }

  // Of a term that has been kept.
  double weight(double magnitude) const { return range_ == 0 ? 1 : std::max(1.0, range_ / magnitude); }

  // Sources come by falling magnitude, and their terms are at most `scale` times that. Where a draw would
  // rarely keep any, one source stands in for a run of them: visit(source, run) must divide its draws by
  // `run`, or multiply its terms. It may change `scale`.
  template <class Source, class Visit>
  void thin(std::span<const Source> sources, const double& scale, const Visit& visit,
            double longest_run = 1e9) {
    for (std::size_t i = 0; i < sources.size();) {
      const double most = sources[i].magnitude * scale;
      if (most <= least_) return;
      if (2 * most > range_) {
        visit(sources[i++], 1.0);
        continue;
      }
      const auto run = std::size_t(std::min(longest_run, range_ / most));
      if (const std::size_t chosen = i + std::size_t(double(run) * random_.next()); chosen < sources.size())
        visit(sources[chosen], double(run));
      i += run;
    }
  }

 private:
  double least_, range_;  // of the draws
  Uniform random_;
};

}  // namespace sigmaq
