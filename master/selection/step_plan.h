#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// The decisions of a selection's loop. They are pure functions, and the Selector carries them out.
namespace sigmaq {

enum class Phase : std::uint8_t {
  kFindingStates,  // guard states are selected for, beside the wanted ones
  kGrowing,
  kFinishing  // the step may be the last, so it is solved to the full tolerance
};

// The sizes through which a space grows: in steps of one factor that end at `limit`. The factor is smaller
// than usual where `least`, below which the states make no sense, would leave too few steps for an
// extrapolation.
struct SizeSeries {
  std::size_t least = 0;
  std::size_t limit = 0;

  std::size_t after(std::size_t size) const;
  // The three before the limit, smallest first.
  std::array<std::size_t, 3> for_extrapolation() const;
};

struct BeforeStep {
  Phase phase = Phase::kGrowing;
  std::size_t size = 0;
  SizeSeries sizes{};
  bool is_full = false;   // the spaces have reached the limit
  bool is_trial = false;  // only its orbitals and its rough energies matter
  double expected_pt2 = 1;
  double tolerance = 0;  // the user's
};

struct StepPlan {
  Phase phase;
  double tolerance;
  bool searches;  // for states below those that are followed
  double growth;  // the factor by which the spaces will grow, if they do
  bool leaves_room_for_guards;
};

StepPlan plan_step(const BeforeStep& facts);

struct AfterStep {
  Phase phase = Phase::kGrowing;
  bool has_new_guards = false;
  bool has_guards = false;
  bool leaves_room_for_guards = true;
  bool is_full = false;
  bool is_accurate = false;  // the PT2 is as small as was asked for
  bool is_doubted = false;   // evidence speaks against a state, or its estimate still drifts
  bool can_grow = true;      // there are determinants to add, and memory for them
};

enum class StepAction : std::uint8_t {
  kSolveWithNewGuards,  // in the same spaces, which would otherwise leave behind what a hidden symmetry sets
                        // apart
  kGrowWithGuards,
  kDismissGuards,
  kGrow,
  kSolvePrecisely,  // this space has turned out to be the last
  kFinish
};

StepAction next_action(const AfterStep& facts);

}  // namespace sigmaq
