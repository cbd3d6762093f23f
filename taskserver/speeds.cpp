#include "taskserver/speeds.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sigmaq {

void Pace::learn(double ratio, bool on_new_units) {
  constexpr double kIndexCost = 6;  // times the task, at most
  constexpr double kLargestStep = 8;
  if (on_new_units && ratio < 1) ratio = std::min(1.0, ratio * kIndexCost);
  if (!on_new_units) ++samples;
  const double trust = std::max(0.25, 0.8 / std::max(1, samples));
  speed *= std::pow(std::clamp(ratio, 1 / kLargestStep, kLargestStep), trust);
}

void revise_shares(std::span<Pace* const> paces) {
  constexpr double kWorthRedrawing = 1.12;
  double speeds = 0, shares = 0, slowest = 0;
  for (Pace* pace : paces) {
    if (pace->share == 0) pace->share = pace->speed;
    speeds += pace->speed;
    shares += pace->share;
    slowest = std::max(slowest, pace->share / pace->speed);
  }
  if (slowest * speeds / shares > kWorthRedrawing)
    for (Pace* pace : paces) pace->share = pace->speed;
}

std::vector<UnitRange> divide(const UnitSet& units, std::span<const double> weights) {
  const double units_per_weight = units.count() / std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<UnitRange> parts;
  parts.reserve(weights.size());
  UnitSet rest = units;
  double due = 0;
  for (const double weight : weights) {
    due += weight * units_per_weight;
    UnitRange& part = parts.emplace_back();
    if (rest.empty()) continue;
    const UnitRange run = rest.ranges.front();
    part = {run.first, run.first + std::min(run.size(), std::uint32_t(std::max(0L, std::lround(due))))};
    due -= part.size();
    rest.remove(part);
  }
  return parts;
}

}  // namespace sigmaq
