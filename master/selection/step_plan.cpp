#include "master/selection/step_plan.h"

#include <algorithm>
#include <cmath>

namespace sigmaq {
namespace {

// Larger steps cost less, but choose from a poorer wave function.
constexpr double kUsualGrowth = 2.5;
constexpr double kLeastGrowth = 1.25;

// However few determinants are asked for, the search for the lowest states may go on towards this many.
constexpr std::size_t kRoomForGuards = 25000;

// A larger space suits the states that it was grown for so well that no other overtakes them, and among close
// states a search costs more than all the rest.
constexpr std::size_t kLargestSearchedSpace = 200000;

double growth_factor(const SizeSeries& sizes) {
  const double range = double(sizes.limit) / double(std::max<std::size_t>(sizes.least, 1));
  return std::clamp(std::cbrt(range), kLeastGrowth, kUsualGrowth);
}

// An error in the energy of a thousandth of the PT2 harms neither the selection nor the extrapolation.
double rough_tolerance(double expected_pt2) { return std::clamp(0.01 * std::sqrt(expected_pt2), 1e-6, 1e-3); }

}  // namespace

std::size_t SizeSeries::after(std::size_t size) const {
  const double range = double(limit) / double(size);
  const double steps_left = std::round(std::log(range) / std::log(growth_factor(*this)));
  if (!(steps_left > 1)) return limit;
  return std::size_t(std::ceil(double(size) * std::pow(range, 1 / steps_left)));
}

std::array<std::size_t, 3> SizeSeries::for_extrapolation() const {
  const auto below = [&](int steps) {
    return std::size_t(double(limit) / std::pow(growth_factor(*this), steps));
  };
  return {below(3), below(2), below(1)};
}

StepPlan plan_step(const BeforeStep& facts) {
  const double rough = std::max(facts.tolerance, rough_tolerance(facts.expected_pt2));
  if (facts.phase == Phase::kFindingStates) {
    const SizeSeries room{0, std::max(facts.sizes.limit, kRoomForGuards)};
    const std::size_t next = room.after(facts.size);
    return {.phase = facts.phase,
            .tolerance = rough,
            .searches = true,
            .growth = std::max(1.0, double(next) / double(facts.size)),
            .leaves_room_for_guards = next < room.limit};
  }
  const Phase phase = facts.is_full ? Phase::kFinishing : facts.phase;
  const bool is_precise = phase == Phase::kFinishing && !facts.is_trial;
  const std::size_t next = facts.is_full ? facts.size : facts.sizes.after(facts.size);
  return {.phase = phase,
          .tolerance = is_precise ? facts.tolerance : rough,
          .searches = facts.size <= kLargestSearchedSpace && (is_precise || next > kLargestSearchedSpace),
          .growth = std::max(1.0, double(next) / double(facts.size)),
          .leaves_room_for_guards = false};
}

StepAction next_action(const AfterStep& facts) {
  const bool may_stop = facts.is_accurate && !facts.is_doubted;
  if (facts.phase == Phase::kFindingStates) {
    if (facts.has_new_guards) return StepAction::kSolveWithNewGuards;
    const bool goes_on = facts.has_guards && facts.leaves_room_for_guards && facts.can_grow && !may_stop;
    return goes_on ? StepAction::kGrowWithGuards : StepAction::kDismissGuards;
  }
  if (!facts.is_full && facts.can_grow && !may_stop) return StepAction::kGrow;
  return facts.phase == Phase::kFinishing ? StepAction::kFinish : StepAction::kSolvePrecisely;
}

}  // namespace sigmaq
