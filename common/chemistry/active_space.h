#pragma once

#include <vector>

#include "common/chemistry/system.h"

namespace sigmaq {

std::vector<int> orbitals_as_given(const System& system);

// The orbitals from lowest to highest. The reference determinant fills the first ones with each spin.
// Many programs sort their orbitals by irrep, so the file's order is kept only where it is an order of
// energy.
std::vector<int> orbitals_by_energy(const System& system);

// Orbitals that are always doubly occupied, and those that the solver sees, in rising order. Others are
// empty.
struct ActiveSpace {
  int all_orbitals = 0;
  std::vector<int> frozen;
  std::vector<int> active;

  bool is_everything() const { return int(active.size()) == all_orbitals; }

  // Folds the frozen orbitals into the core energy and the one-electron integrals.
  System reduce(const System& system) const;

  // Whether a string over all orbitals fills the frozen orbitals and nothing else outside the active ones.
  bool admits(String string) const;
  StringList reduce(const StringList& strings) const;
  StringList expand(const StringList& strings) const;

  // A rotation of all orbitals, from one of the active ones. An empty one stays empty.
  std::vector<double> expand_rotation(const std::vector<double>& rotation) const;

  // The phase between a string over the active orbitals and its expansion.
  int phase(String active_string) const;
};

}  // namespace sigmaq
