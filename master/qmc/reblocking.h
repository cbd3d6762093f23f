#pragma once

#include <limits>
#include <span>
#include <vector>

namespace sigmaq {

// A stretch of a Markov chain. Those of one chain are adjacent and in order, and chains are independent.
struct Stretch {
  bool starts_chain = false;
  double first = 0;  // in blocks, as is the length
  double length = 0;
  double weight = 0;
  double sum = 0;  // of weight times value
};

struct Estimate {
  double mean = std::numeric_limits<double>::quiet_NaN();
  double error = std::numeric_limits<double>::quiet_NaN();  // one standard error; NaN with a single stretch
  double batches = 0;        // how many nearly independent values the error rests on
  bool is_reliable = false;  // they are enough, and longer than the chains' memory
};

// The weighted mean, with the error that joining neighbours into ever longer batches gives.
Estimate reblock(std::vector<Stretch> stretches);

// By about what factor a run must lengthen before is_surely_below().
double growth_needed(const Estimate& estimate, double target);
// Whether a run may stop. One that stopped at the first small estimate of its error would favour lucky ones.
bool is_surely_below(const Estimate& estimate, double target);

struct WarmUp {
  double blocks = 0;  // to drop from the start of each chain
  bool is_over = true;
};

// Compares the chains' early blocks with their later half. The more chains, the smaller the drift that shows.
WarmUp find_warm_up(std::span<const Stretch> stretches);

std::vector<Stretch> without_first(double blocks, std::span<const Stretch> stretches);

}  // namespace sigmaq
