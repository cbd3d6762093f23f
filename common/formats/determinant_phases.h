#pragma once

#include <span>

#include "common/chemistry/strings.h"

namespace sigmaq {

// Converters from GAMESS have written coefficients for spin orbitals in the order 1α 1β 2α 2β …, which puts
// wrong signs on open shells. This tells whether only that reading gives a state of one spin. It is no proof:
// a mixture of a singlet and a triplet can look the same.
bool has_one_spin_only_if_interleaved(const DeterminantList& list, std::span<const double> coefficients);

// From that order to DeterminantList's.
void undo_interleaved_phases(const DeterminantList& list, std::span<double> coefficients);

}  // namespace sigmaq
