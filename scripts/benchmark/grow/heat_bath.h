#pragma once

#include <cstddef>

#include "common/chemistry/system.h"
#include "common/chemistry/wave_function.h"

// Heat-bath selection, only to make benchmark lists: restricted integrals and at most 128 orbitals.
namespace sigmaq::grow {

// The lowest determinant with no more open shells than MS2 demands, found by descent, and its close
// rivals: in Cr2 the lowest determinant leads to an excited state.
WaveFunction seeds(const System& system);

// The `count` determinants with the largest coefficients in the first state, largest first. If it has fewer,
// those that couple to it most strongly follow, ranked by max_j |H_ij c_j|.
DeterminantList resized(const System& system, const WaveFunction& from, std::size_t count);

}  // namespace sigmaq::grow
