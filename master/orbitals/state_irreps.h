#pragma once

#include <vector>

#include "common/chemistry/wave_function.h"

namespace sigmaq {

// For states over orbitals that mix irreps: the irrep, counted from 0, that each has most of. `rotation` is
// [old orbital, new orbital], and `orbital_irreps` are those of the old orbitals.
std::vector<int> irreps_of_states(const WaveFunction& states, const std::vector<double>& rotation,
                                  const std::vector<int>& orbital_irreps);

}  // namespace sigmaq
