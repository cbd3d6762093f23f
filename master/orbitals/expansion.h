#pragma once

#include "common/chemistry/wave_function.h"
#include "master/orbitals/mean_field.h"

namespace sigmaq {

// A determinant in orbitals of its own, as a sum of determinants of the orbitals that those are made of.
// Returns up to `most` of the largest terms, largest first, and none below `least_share` of the first.
WaveFunction expand_determinant(const MatrixBySpin& occupied, std::size_t most, double least_share);

}  // namespace sigmaq
