#pragma once

#include "master/selection/irrep_space.h"
#include "master/selection/selection_problem.h"

namespace sigmaq {

// By spin: the lowest orbitals, filled.
StringList reference_strings(const Problem& whole);

// Determinants of any M_s whose configurations should be in the first spaces of a group.
struct StartingConfigurations {
  std::size_t group;
  ScoredList scored;
  std::size_t room;  // for the best of them and their spin partners, in each label
};

// A few low configurations in each label that a group admits, and those of `starts`. Throws InputError if
// none fits `most_determinants`.
std::vector<IrrepSpace> seed_spaces(const SelectionProblem& problem, std::size_t most_determinants,
                                    const std::vector<StartingConfigurations>& starts);

// The part of `start` in each label that a group admits, completed by spin partners. Each space follows the
// states that lie mostly there, if any.
std::vector<IrrepSpace> spaces_of_start(const SelectionProblem& problem, const WaveFunction& start);

}  // namespace sigmaq
