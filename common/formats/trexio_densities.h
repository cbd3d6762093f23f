#pragma once

#include <array>
#include <vector>

#include "common/chemistry/density_matrices.h"

namespace sigmaq {

class TrexioFile;

// The density matrices of one state, placed among all the orbitals of a file.
struct StoredDensities {
  const DensityMatrices& matrices;  // over the active orbitals
  const ActiveSpace& orbitals;
  std::array<int, 2> electrons;  // by spin, the frozen ones included
  bool by_spin = false;
  std::size_t state = 0;  // from 0
  std::size_t states = 1;
};

// Fills the rdm group, which must be empty.
void write_rdm_group(const TrexioFile& file, const StoredDensities& densities);

}  // namespace sigmaq
