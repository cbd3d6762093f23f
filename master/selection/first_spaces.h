#pragma once

#include "master/selection/irrep_space.h"

namespace sigmaq {

// `whole` is the full-CI problem of the states that are asked for.

// By spin: the lowest orbitals, filled.
StringList reference_strings(const Problem& whole);

// A few low configurations in each label that it admits. Throws InputError if none fits `most_determinants`.
std::vector<IrrepSpace> seed_spaces(const Problem& whole, std::size_t most_determinants);

// The part of `start` in each label that it admits, completed by spin partners. Each space follows the states
// that lie mostly there, if any.
std::vector<IrrepSpace> spaces_of_start(const Problem& whole, const WaveFunction& start);

}  // namespace sigmaq
