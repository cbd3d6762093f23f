#pragma once

#include "common/formats/input.h"
#include "common/formats/listed_integrals.h"

// General spin orbitals come under the same header as spatial ones. They are solved rightly as if all
// electrons had one spin, but that spin is then no physical one.
namespace sigmaq {

// Whether the integrals show spin orbitals. `system` is what `listed` was assembled to.
bool shows_spin_orbitals(const ListedIntegrals& listed, const System& system);

// For a system whose electrons all have one spin: takes away the orbitals of the other. The integrals are
// then unrestricted, so nothing claims to know S² or spatial orbitals.
void treat_as_spin_orbitals(Input& input);

}  // namespace sigmaq
