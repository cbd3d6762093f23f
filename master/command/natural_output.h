#pragma once

#include "common/formats/trexio_orbitals.h"
#include "master/command/load.h"

namespace sigmaq {

// What the --output of --natural-orbitals keeps of the input. Throws InputError if that output could not be
// made, so that no selection is wasted.
TrexioBasis prepare_natural_output(const Request& request, const Loaded& loaded);

// The whole input, after a rotation of its active orbitals.
NaturalInput natural_input(const Loaded& loaded, const TrexioBasis& basis, const NaturalOrbitals& active);

}  // namespace sigmaq
