#pragma once

#include "common/formats/input.h"
#include "common/formats/listed_integrals.h"

namespace sigmaq {

// What a TREXIO file says beside its integrals.
struct OrbitalContext {
  bool is_molecule = false;          // it has a basis set, or charged nuclei
  std::vector<std::string> classes;  // by orbital, in capitals; blank without mo.class
  // The repulsion of the nuclei is at least this. Nothing is known of a crystal's.
  std::optional<double> least_repulsion;
};

// Sets the core and deleted orbitals of `input`, whose wave function is read already. Some writers of active
// spaces count all orbitals but give the integrals of the active ones alone. The others are then core or
// deleted too. Throws InputError if the file lacks what they would add.
void classify_orbitals(const ListedIntegrals& listed, const OrbitalContext& context, Input& input);

}  // namespace sigmaq
