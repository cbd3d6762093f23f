#include "master/selection/extrapolation.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace sigmaq {
namespace {

using Point = SelectionStep::State;

constexpr std::size_t kFittedSteps = 4;
// Steps whose PT2 differ by less than this factor say nothing about the slope.
constexpr double kLeastFactorBetweenSteps = 1.15;
constexpr double kNegligiblePt2 = 1e-10;
// Of an energy that has converged, such as a bound that is the exact energy itself.
constexpr double kRounding = 1e-8;

// Beyond these, a straight line says nothing. The slope is that of E + PT2 against PT2, and the weight is the
// squared norm of the first-order correction.
constexpr double kSteepestSlope = 2.5;
constexpr double kMostWeightOutside = 0.05;

// The parts of the uncertainty of the slope. They are calibrated on known energies: see
// docs/reference/methods.md.
constexpr double kLeastUncertainty = 0.05;
constexpr double kForSlope = 0.2;
constexpr double kForSquaredSlope = 1.2;
constexpr double kForBend = 0.4;
constexpr double kForUnseenBend = 0.4;
constexpr double kForWeightOutside = 6;
// An earlier slope counts as steep by this share, up to the limit below.
constexpr double kShareOfEarlierSlopes = 0.8;
constexpr double kMostFromEarlierSlopes = 1.2;
// Two states err alike. This share of their common uncertainty is left in their difference.
constexpr double kShareInADifference = 0.7;

double corrected(const Point& point) { return point.energy + point.pt2.value; }

double slope_between(const Point& earlier, const Point& later) {
  return (corrected(later) - corrected(earlier)) / (later.pt2.value - earlier.pt2.value);
}

// With weights 1 / PT2². The error is what the PT2s' own errors make of it.
EnergyEstimate intercept(std::span<const Point> points) {
  double weights = 0;
  double first_moment = 0;
  const auto count = double(points.size());
  for (const Point& point : points) {
    weights += 1 / (point.pt2.value * point.pt2.value);
    first_moment += 1 / point.pt2.value;
  }
  EnergyEstimate result{corrected(points.back()), 0};
  for (const Point& point : points) {
    const double x = point.pt2.value;
    const double influence =
        (count - first_moment * x) / (x * x * (weights * count - first_moment * first_moment));
    result.value += influence * (corrected(point) - corrected(points.back()));
    result.error = std::hypot(result.error, influence * point.pt2.error);
  }
  return result;
}

// The last step, and before it those that lead there: each with a higher energy and a clearly larger PT2.
std::vector<Point> points_of_line(std::span<const Point> history) {
  std::vector<Point> points{history.back()};
  for (auto step = history.rbegin(); step != history.rend() && points.size() < kFittedSteps; ++step)
    if (step->pt2.value < kLeastFactorBetweenSteps * points.front().pt2.value &&
        step->energy > points.front().energy)
      points.insert(points.begin(), *step);
  return points;
}

double weight_outside(std::span<const Point> history) {
  const auto known =
      std::find_if(history.rbegin(), history.rend(), [](const Point& step) { return step.gap > 0; });
  return known == history.rend() ? 0 : std::abs(history.back().pt2.value) / known->gap;
}

double uncertainty_of_slope(std::span<const Point> points, double slope, double outside) {
  std::vector<double> slopes;
  for (std::size_t k = 1; k < points.size(); ++k) slopes.push_back(slope_between(points[k - 1], points[k]));
  const double steepest = std::abs(std::ranges::max(slopes, {}, [](double each) { return std::abs(each); }));
  const double steepness =
      std::max(slope, std::min(kShareOfEarlierSlopes * steepest, kMostFromEarlierSlopes));
  const double bend =
      slopes.size() == 1 ? kForUnseenBend : kForBend * (slopes.back() - slopes[slopes.size() - 2]);
  return std::hypot(
      std::hypot(kLeastUncertainty, kForSlope * slope, kForSquaredSlope * steepness * steepness), bend,
      kForWeightOutside * outside);
}

// Nothing if it is too steep. A line that bends is best followed half way between the fit and its own last
// piece.
std::optional<EnergyEstimate> end_of_line(std::span<const Point> points, double outside) {
  const Point& last = points.back();
  const double pt2 = last.pt2.value;
  const EnergyEstimate fitted = intercept(points);
  const EnergyEstimate from_last_two = intercept(points.last(2));
  const double value = (fitted.value + from_last_two.value) / 2;
  const double slope =
      std::max(std::abs(value - corrected(last)), std::abs(from_last_two.value - corrected(last))) / -pt2;
  if (slope > kSteepestSlope) return std::nullopt;
  return EnergyEstimate{value, std::hypot(uncertainty_of_slope(points, slope, outside) * pt2,
                                          (fitted.error + from_last_two.error) / 2, kRounding)};
}

Extrapolation follow_line(std::span<const Point> history) {
  const Point& last = history.back();
  const double pt2 = last.pt2.value;
  if (std::abs(pt2) < kNegligiblePt2) return {EnergyEstimate{corrected(last), pt2 == 0 ? 0 : kRounding}};
  if (pt2 > 0) return {.why_not = "its PT2 is positive, as determinants outside the space lie below it"};
  const double outside = weight_outside(history);
  if (outside > kMostWeightOutside)
    return {.why_not =
                fmt::format("about {:.0f}% of it lies outside the space, which is too much for second order",
                            100 * outside / (1 + outside))};
  if (history.size() > 1 &&
      pt2 < kLeastFactorBetweenSteps * history[history.size() - 2].pt2.value - kRounding)
    return {.why_not = "its PT2 has grown with the space"};
  const std::vector<Point> points = points_of_line(history);
  if (points.size() < 2) return {.why_not = "too few steps lead to it"};
  std::optional<EnergyEstimate> found = end_of_line(points, outside);
  // The first step may have been too small to hold the state at all. The others still show any bend.
  if (!found && points.size() == kFittedSteps) found = end_of_line(std::span(points).subspan(1), outside);
  if (!found) return {.why_not = "its energy with PT2 still changes much faster than the PT2 does"};
  return {found};
}

double uncertainty_of_gap(double upper, double lower) {
  return std::hypot(upper - lower, kShareInADifference * std::sqrt(upper * lower));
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

bool may_reach(const SelectionStep::State& state, const UpperBound& bound) {
  return state.energy - 2 * std::abs(state.pt2.value) - kRounding <= bound.energy;
}

Extrapolation extrapolate(std::span<const SelectionStep::State> history, const UpperBound& bound) {
  Extrapolation found = follow_line(history);
  const auto& full_ci = found.full_ci;
  const bool is_above = full_ci ? full_ci->value - 2 * full_ci->error - kRounding > bound.energy
                                : !may_reach(history.back(), bound);
  if (is_above) return {.why_not = fmt::format("{} lies lower, at {:.6f}", bound.source, bound.energy)};
  if (found.full_ci)
    found.full_ci->error = std::hypot(
        full_ci->error, std::max(0.0, full_ci->value - kRounding - std::min(bound.energy, bound.likely)));
  return found;
}

void add_estimates(SelectionHistory& history, std::span<const UpperBound> bounds) {
  for (std::size_t k = 0; k < history.states.size(); ++k) {
    SelectionHistory::State& state = history.states[k];
    auto [full_ci, why_not] = extrapolate(history_of(history.steps, k), bounds[k]);
    state.full_ci = full_ci;
    state.why_no_full_ci = std::move(why_not);
    const SelectionStep::State& upper = history.steps.back().states[k];
    const SelectionStep::State& lowest = history.steps.back().states.front();
    if (k == 0 || !may_reach(upper, bounds[k]) || !may_reach(lowest, bounds[0])) continue;
    const double with_pt2 = corrected(upper) - corrected(lowest);
    state.excitation_with_pt2 = {with_pt2, std::hypot(upper.pt2.value, lowest.pt2.value)};
    const std::optional<EnergyEstimate>& ground = history.states.front().full_ci;
    if (!full_ci || !ground) continue;
    const EnergyEstimate gap{full_ci->value - ground->value,
                             uncertainty_of_gap(full_ci->error, ground->error)};
    state.excitation_in_full_ci = gap;
    state.excitation_with_pt2->error = std::hypot(gap.error, gap.value - with_pt2);
  }
}

}  // namespace sigmaq
