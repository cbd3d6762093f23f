#pragma once

#include <optional>
#include <span>
#include <vector>

#include "master/selection/selection.h"

namespace sigmaq {

// One state of the last step, through the steps that have it, oldest first.
std::vector<SelectionStep::State> history_of(std::span<const SelectionStep> steps, std::size_t state);

// The energy at PT2 = 0 of a straight line through the last few steps. Empty with too few of them.
std::optional<EnergyEstimate> extrapolate(std::span<const SelectionStep::State> history);

}  // namespace sigmaq
