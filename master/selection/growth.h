#pragma once

#include "master/selection/irrep_space.h"
#include "master/selection/selection_problem.h"

namespace sigmaq {

// The size at which the largest PT2 should fall below `pt2`, judging by two steps.
double size_for_pt2(const SelectionStep& before, const SelectionStep& last, double pt2);

// Fills the candidates of spaces that are about to grow by a factor.
using FindCandidates = std::function<void(std::vector<IrrepSpace>&, double)>;

// Adds the best of the spaces' candidates, until they hold `size` determinants together. Where H is so sparse
// that those run out, their own neighbours follow, and so on. The choice that is returned has no lists.
Choice grow(const std::vector<IrrepSpace*>& irrep_spaces, std::size_t size, bool completes_spin,
            const FindCandidates& find_candidates);

// Keeps the heaviest determinants of the states that have a say, `size` in all. Returns false, and changes
// nothing, if that would leave a space empty.
bool shrink(std::vector<IrrepSpace>& irrep_spaces, std::size_t size, const SelectionProblem& problem);

// How many of those it takes to hold most of each state. With many open shells, one configuration is already
// a large space.
std::size_t smallest_useful_size(const std::vector<IrrepSpace>& irrep_spaces, bool completes_spin);

// The share of the states that shrinking spin-complete spaces to `size` would keep.
double share_within(const std::vector<IrrepSpace>& irrep_spaces, std::size_t size);

// Adds the determinants of `other`, and its states: each replaces the one that it resembles, if any. Returns
// how many do.
std::size_t join(IrrepSpace& irrep_space, const WaveFunction& other, const Symmetry& symmetry);

}  // namespace sigmaq
