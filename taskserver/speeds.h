#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/protocol/unit_set.h"

namespace sigmaq {

// A worker's speed in one job. Rounds differ in cost, so it has meaning only beside the other workers'.
struct Pace {
  double speed = 1;
  double share = 0;  // its speed when the shares were last drawn up
  int samples = 0;

  // `ratio` is the time expected over the time taken. A task on units that are new to the worker also builds
  // their index, and says little about the next.
  void learn(double ratio, bool on_new_units);
};

// Redraws the shares only when that would shorten a round by much, since a worker keeps the index of its
// units.
void revise_shares(std::span<Pace* const> paces);

// One range for each weight, in order and in proportion. A range ends early at a gap, and may be empty.
std::vector<UnitRange> divide(const UnitSet& units, std::span<const double> weights);

}  // namespace sigmaq
