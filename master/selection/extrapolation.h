#pragma once

#include <span>
#include <vector>

#include "master/selection/evidence.h"
#include "master/selection/selection.h"

namespace sigmaq {

// One state of the last step, through the steps that have it, oldest first.
std::vector<SelectionStep::State> history_of(std::span<const SelectionStep> steps, std::size_t state);

// Whether the state, with twice its PT2, gets down to the bound.
bool may_reach(const SelectionStep::State& state, const UpperBound& bound);

struct Extrapolation {
  std::optional<EnergyEstimate> full_ci{};
  std::string why_not{};
};

// The energy at PT2 = 0 of a straight line through the last few steps, where that can be trusted.
Extrapolation extrapolate(std::span<const SelectionStep::State> history, const UpperBound& bound = {});

// Fills in the extrapolations and excitation energies of the last step's states. `bounds` are by state.
void add_estimates(SelectionHistory& history, std::span<const UpperBound> bounds);

}  // namespace sigmaq
