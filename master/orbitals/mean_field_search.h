#pragma once

#include <vector>

#include "common/chemistry/system.h"
#include "master/orbitals/mean_field.h"

namespace sigmaq {

// The low Hartree-Fock solutions of a system.
struct MeanFields {
  MeanField restricted;              // with the same orbitals for both spins
  std::vector<MeanField> lowest;     // of any kind with the system's M_s: distinct, lowest first
  std::vector<MeanField> high_spin;  // with a higher M_s: likewise

  // One broken pair is a matter of two determinants.
  bool show_strong_correlation() const { return broken_pairs(lowest.front()) >= 2; }
};

// From seeded starts, of which there are many only if the first show strong correlation. `allowance` limits
// the work, in floating-point operations. The integrals must be restricted.
MeanFields find_mean_fields(const System& system, double allowance);

}  // namespace sigmaq
