#pragma once

#include <random>
#include <vector>

#include "master/orbitals/localiser.h"
#include "master/orbitals/mean_field.h"

namespace sigmaq {

// Where a mean field has open shells on many centres, a random start rarely gets all their spins right. So
// the shells are localised, and their spins are arranged as in an Ising model of exchange and superexchange.
struct SpinArrangements {
  struct Start {
    std::array<int, 2> electrons;
    MatrixBySpin densities;
  };

  Start same_spin;     // the best with the M_s of the mean field
  Start any_spin;      // the best with that M_s or a higher one
  Start highest_spin;  // all parallel
};

SpinArrangements arrange_spins(const Integrals& integrals, const Localiser& localiser, const MeanField& field,
                               std::mt19937_64& random);

}  // namespace sigmaq
