#pragma once

#include "common/formats/listed_integrals.h"

namespace sigmaq {

// As opposed to a lattice model.
bool suggests_a_molecule(const ListedIntegrals& listed);

// Throws InputError where an FCIDUMP visibly lacks integrals. Writers end with the core energy, but models
// may have none, so its absence alone proves nothing.
void refuse_missing_integrals(const ListedIntegrals& listed, bool ends_with_core_energy,
                              std::size_t last_line);

}  // namespace sigmaq
