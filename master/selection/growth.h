#pragma once

#include "master/selection/irrep_space.h"

namespace sigmaq {

// The size after `size`, in steps of one growth factor that end at `limit`.
std::size_t next_size(std::size_t size, std::size_t limit);

// The sizes before `limit` that an extrapolation needs, smallest first.
std::array<std::size_t, 3> extrapolation_sizes(std::size_t limit);

// The size at which the largest PT2 should fall below `pt2`, judging by the last steps.
double size_for_pt2(std::span<const SelectionStep> steps, double pt2);

// Adds the best of the spaces' candidates, until they hold `size` determinants together. The choice that is
// returned has no lists.
Choice grow(std::span<IrrepSpace* const> irrep_spaces, std::size_t size, bool completes_spin);

// Keeps the heaviest determinants of the states that have a say, `size` in all. Returns false, and changes
// nothing, if that would leave a space empty.
bool shrink(std::vector<IrrepSpace>& irrep_spaces, std::size_t size, const Symmetry& symmetry,
            bool completes_spin);

// Adds the determinants of `other`, and its states: each replaces the one that it resembles, if any. Returns
// how many do.
std::size_t join(IrrepSpace& irrep_space, const WaveFunction& other, const Symmetry& symmetry);

}  // namespace sigmaq
