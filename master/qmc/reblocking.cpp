#include "master/qmc/reblocking.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

namespace sigmaq {
namespace {

// The scatter of one division into batches.
struct Level {
  double batches = 0;      // fewer than their number if their weights differ
  double variance = 0;     // of the mean, if they were independent
  double correlation = 0;  // of neighbours
  bool has_neighbours = false;

  double full_variance() const { return variance * (1 + 2 * std::max(0.0, correlation)); }
};

// The batches' sums have had the mean taken out.
Level level_of(std::span<const Stretch> batches, double weight) {
  double squares = 0, products = 0, squared_weights = 0, weight_products = 0;
  for (std::size_t index = 0; index < batches.size(); ++index) {
    const Stretch& batch = batches[index];
    squares += batch.sum * batch.sum;
    squared_weights += batch.weight * batch.weight;
    if (index == 0 || batch.starts_chain) continue;
    products += batch.sum * batches[index - 1].sum;
    weight_products += batch.weight * batches[index - 1].weight;
  }
  const double count = weight * weight / squared_weights;
  // Taking out the mean makes neighbours look less alike than they are.
  const double correlation = squares > 0 ? products / squares + weight_products / (weight * weight) : 0;
  return {count, squares / (weight * weight) * count / (count - 1), correlation, weight_products > 0};
}

void join_up_to(double length, std::vector<Stretch>& batches) {
  std::size_t kept = 0;
  for (const Stretch& next : batches) {
    if (kept == 0 || next.starts_chain || batches[kept - 1].length >= length) {
      batches[kept++] = next;
    } else {
      batches[kept - 1].length += next.length;
      batches[kept - 1].weight += next.weight;
      batches[kept - 1].sum += next.sum;
    }
  }
  batches.resize(kept);
}

std::vector<Level> levels_of(std::vector<Stretch> batches, double weight) {
  constexpr double kFewestBatches = 3.5;
  std::vector<Level> levels{level_of(batches, weight)};
  for (double length = 2; levels.back().has_neighbours; length *= 2) {
    const std::size_t before = batches.size();
    join_up_to(length, batches);
    if (batches.size() == before) continue;
    const Level level = level_of(batches, weight);
    if (!(level.batches >= kFewestBatches)) break;
    levels.push_back(level);
  }
  return levels;
}

}  // namespace

Estimate reblock(std::vector<Stretch> stretches) {
  constexpr double kFewestReliable = 12, kEnough = 100, kMostCorrelation = 0.2;
  double weight = 0, sum = 0, blocks = 0;
  for (const Stretch& stretch : stretches) {
    weight += stretch.weight;
    sum += stretch.sum;
    blocks += stretch.length;
  }
  Estimate estimate;
  if (stretches.empty()) return estimate;
  estimate.mean = sum / weight;
  if (stretches.size() == 1) return estimate;
  for (Stretch& stretch : stretches) stretch.sum -= estimate.mean * stretch.weight;
  const std::vector<Level> levels = levels_of(std::move(stretches), weight);

  // Long batches are taken even when short ones look independent, since a weak and slow drift hides in those.
  const double wanted = std::clamp(2 * std::sqrt(blocks), kFewestReliable, kEnough);
  auto level = levels.begin();
  while (level + 1 != levels.end() && (level[1].batches >= wanted || level->correlation > kMostCorrelation))
    ++level;
  estimate.batches = level->batches;
  estimate.is_reliable = level->batches >= kFewestReliable && level->correlation <= kMostCorrelation;
  double variance = level->full_variance();
  if (!estimate.is_reliable)
    for (const Level& other : levels) variance = std::max(variance, other.full_variance());
  // Few batches make the estimate itself uncertain. This is about what Student's t adds at two errors.
  estimate.error = std::sqrt(variance * (1 + 3 / level->batches));
  return estimate;
}

double growth_needed(const Estimate& estimate, double target) {
  constexpr double kFewestToStopOn = 32;  // reblock() leaves so many of any chain of 128 blocks or more
  const double likely_most = estimate.error * (1 + 1 / std::sqrt(2 * estimate.batches));
  return std::max(std::pow(likely_most / target, 2), kFewestToStopOn / estimate.batches);
}

bool is_surely_below(const Estimate& estimate, double target) {
  return estimate.is_reliable && growth_needed(estimate, target) <= 1;
}

std::vector<Stretch> without_first(double blocks, std::span<const Stretch> stretches) {
  std::vector<Stretch> kept;
  bool starts_chain = false;
  for (const Stretch& stretch : stretches) {
    starts_chain |= stretch.starts_chain;
    if (stretch.first < blocks) continue;
    kept.push_back(stretch);
    kept.back().starts_chain = starts_chain;
    starts_chain = false;
  }
  return kept;
}

WarmUp find_warm_up(std::span<const Stretch> stretches) {
  constexpr double kSignificant = 4.5, kBeyondABurst = 3;  // standard errors
  // Window 0 is block 0, and window k the blocks from 2^(k-1) up to 2^k.
  std::vector<Stretch> windows(64);
  double tail_weight = 0;
  for (const Stretch& stretch : stretches) {
    Stretch& window = windows.at(std::bit_width(std::uint64_t(stretch.first)));
    window.weight += stretch.weight;
    window.sum += stretch.sum;
    tail_weight += stretch.weight;
  }
  int early = 0;
  for (const double least = 0.45 * tail_weight; early < 62 && tail_weight - windows[early].weight > least;
       ++early)
    tail_weight -= windows[early].weight;
  if (early == 0) return {};
  const double most = std::ldexp(1, early - 1);
  const Estimate tail = reblock(without_first(most, stretches));
  for (int index = early - 1; tail.is_reliable && index >= 0; --index) {
    const Stretch& window = windows[index];
    if (window.weight == 0) continue;
    // Where the local energy has no variance, rounding alone must not count.
    const double noise =
        tail.error * std::sqrt(1 + tail_weight / window.weight) + 1e-12 * std::abs(tail.mean);
    const double shift = std::abs(window.sum / window.weight - tail.mean);
    if (shift <= kSignificant * noise) continue;
    // A rare burst of one chain also scatters its window. It belongs to the mean, and dropping it would bias.
    std::vector<Stretch> own = without_first(std::floor(std::ldexp(0.5, index)), stretches);
    std::erase_if(own, [&](const Stretch& stretch) { return stretch.first >= std::ldexp(1, index); });
    if (shift <= kBeyondABurst * reblock(std::move(own)).error) continue;
    return {std::min(most, std::ldexp(2, index)), index < early - 1};
  }
  return {};
}

}  // namespace sigmaq
