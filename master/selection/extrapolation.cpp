#include "master/selection/extrapolation.h"

#include <algorithm>
#include <cmath>

namespace sigmaq {
namespace {

constexpr std::size_t kFittedSteps = 4;
constexpr double kNegligiblePt2 = 1e-10;

double corrected(const SelectionStep::State& state) { return state.energy + state.pt2.value; }

// With weights 1 / PT2². The error is what the PT2s' own errors make of it.
EnergyEstimate intercept(std::span<const SelectionStep::State> points) {
  double weights = 0, first = 0, second = 0;
  for (const SelectionStep::State& point : points) {
    weights += 1 / (point.pt2.value * point.pt2.value);
    first += 1 / point.pt2.value;
    second += 1;
  }
  EnergyEstimate result{corrected(points.back()), 0};
  for (const SelectionStep::State& point : points) {
    const double x = point.pt2.value;
    const double influence = (second - first * x) / (x * x * (weights * second - first * first));
    result.value += influence * (corrected(point) - corrected(points.back()));
    result.error = std::hypot(result.error, influence * point.pt2.error);
  }
  return result;
}

}  // namespace

std::vector<SelectionStep::State> history_of(std::span<const SelectionStep> steps, std::size_t state) {
  const std::vector<SelectionStep::State>& last = steps.back().states;
  const auto is_alike = [&](const SelectionStep::State& other) {
    return other.label == last[state].label && other.multiplicity == last[state].multiplicity;
  };
  const auto alike_below = std::ranges::count_if(std::span(last).first(state), is_alike);
  std::vector<SelectionStep::State> history;
  for (const SelectionStep& step : steps)
    for (std::ptrdiff_t seen = 0; const SelectionStep::State& other : step.states)
      if (is_alike(other) && seen++ == alike_below) history.push_back(other);
  return history;
}

std::optional<EnergyEstimate> extrapolate(std::span<const SelectionStep::State> history) {
  const SelectionStep::State& last = history.back();
  if (std::abs(last.pt2.value) < kNegligiblePt2)
    return EnergyEstimate{corrected(last), std::abs(last.pt2.value)};
  // Steps that lie close together, or out of order, say nothing about the slope.
  std::vector<SelectionStep::State> points{last};
  for (auto state = history.rbegin(); state != history.rend() && points.size() < kFittedSteps; ++state)
    if (state->pt2.value < 1.15 * points.front().pt2.value && state->energy > points.front().energy)
      points.insert(points.begin(), *state);
  if (points.size() < 3 || last.pt2.value > 0) return std::nullopt;
  EnergyEstimate result = intercept(points);
  // The line bends, which shows in how the answer moves with the steps that are used, and the more so the
  // further it has to reach.
  const double bend =
      std::max(std::abs(intercept(std::span(points).last(2)).value - result.value),
               std::abs(intercept(std::span(points).first(points.size() - 1)).value - result.value));
  const double reach = std::hypot(0.2 * (result.value - corrected(last)), 0.02 * last.pt2.value);
  result.error = std::hypot(result.error, bend, reach);
  return result;
}

}  // namespace sigmaq
