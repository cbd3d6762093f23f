#include "common/chemistry/low_functions.h"

#include <cmath>

#include "common/chemistry/folding.h"

namespace sigmaq {
namespace {

// The `count` functions with the lowest keys among those offered.
class Lowest {
 public:
  explicit Lowest(std::size_t count) : count_(count) {}

  double bound() const { return bound_; }
  const std::vector<KeyedFunction>& entries() const { return entries_; }

  void offer(double key, std::size_t function) {
    if (key >= bound_) return;
    entries_.push_back({key, function});
    if (entries_.size() < 2 * count_) return;
    std::ranges::nth_element(entries_, entries_.begin() + std::ptrdiff_t(count_ - 1));
    entries_.resize(count_);
    bound_ = entries_.back().key;
  }

 private:
  std::size_t count_;
  double bound_ = HUGE_VAL;
  std::vector<KeyedFunction> entries_;
};

// How many pairs of electrons are unpaired beyond what M_s demands.
int broken_pairs(const Space& part, Determinant determinant) {
  const int excess = std::abs(part.electrons(kAlpha) - part.electrons(kBeta));
  return excitation_degree(part.string(kAlpha, determinant.alpha), part.string(kBeta, determinant.beta)) -
         excess / 2;
}

}  // namespace

Rankings rank_functions(const Space& part, const Diagonal& diagonal, Interval functions, std::size_t count) {
  constexpr double kGainOfAPair = 0.2;
  struct alignas(64) OfThread {
    Lowest plain;
    Lowest paired;
    std::vector<double> values{};
  };
  // A thread gets its rows in rising order, so of equal keys it keeps the first.
  std::vector<OfThread> found(omp_get_max_threads(), {Lowest(count), Lowest(count)});
  for_each_row_of(part, functions, [&](std::uint32_t row, Interval places) {
    auto& [plain, paired, values] = found[omp_get_thread_num()];
    values.resize(places.size());
    diagonal.fill_row(part, row, places, values.data());
    for (std::size_t i = places.first; i < places.last; ++i) {
      const double value = values[i - places.first];
      if (value >= std::max(plain.bound(), paired.bound())) continue;
      plain.offer(value, part.row_start[row] + i);
      paired.offer(value + kGainOfAPair * broken_pairs(part, {row, part.betas(row)[i]}),
                   part.row_start[row] + i);
    }
  });
  Rankings rankings;
  for (const OfThread& own : found) merge(rankings, {own.plain.entries(), own.paired.entries()}, count);
  return rankings;
}

void merge(Rankings& rankings, const Rankings& more, std::size_t count) {
  for (std::size_t k = 0; k < rankings.size(); ++k) {
    rankings[k].insert(rankings[k].end(), more[k].begin(), more[k].end());
    std::ranges::sort(rankings[k]);
    rankings[k].resize(std::min(count, rankings[k].size()));
  }
}

std::vector<std::size_t> leading_places(std::span<const double> x) {
  constexpr std::size_t kCount = 5;
  constexpr double kTie = 1e-9;
  std::vector<std::size_t> leading;
  double bound = kTie;
  for (std::size_t d = 0; d < x.size(); ++d) {
    if (std::abs(x[d]) <= bound) continue;
    leading.insert(
        std::ranges::find_if(leading,
                             [&](std::size_t other) { return std::abs(x[other]) + kTie < std::abs(x[d]); }),
        d);
    if (leading.size() > kCount) leading.pop_back();
    if (leading.size() == kCount) bound = std::abs(x[leading.back()]) + kTie;
  }
  return leading;
}

}  // namespace sigmaq
