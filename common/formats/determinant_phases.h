#pragma once

#include <span>

#include "common/chemistry/strings.h"

namespace sigmaq {

// Converters from GAMESS have written coefficients for spin orbitals in the order 1α 1β 2α 2β …, which puts
// wrong signs on open shells. Where only that reading gives a state of one spin, this changes the signs to
// those of DeterminantList, and returns true.
bool undo_interleaved_phases(const DeterminantList& list, std::span<double> coefficients);

}  // namespace sigmaq
