#pragma once

#include <vector>

#include "common/chemistry/symmetry.h"

namespace sigmaq {

struct Seeds {
  std::vector<DeterminantList> by_label;  // lowest first
  bool have_broken_bonds = false;         // two pairs can be unpaired at little cost
};

// For each label, up to `count` determinants with a low diagonal and distinct spatial occupations. The search
// moves electrons from the reference for as long as that finds lower ones.
Seeds low_configurations(const Integrals& integrals, const Symmetry& symmetry, String alpha, String beta,
                         std::size_t count);

// The determinants of the seeds' label in a small complete active space: the orbitals in which the first few
// are open or differ. Across broken bonds, states of low spin need those whose diagonals are far from the
// lowest.
DeterminantList active_space_of_seeds(const DeterminantList& seeds, const Symmetry& symmetry);

}  // namespace sigmaq
