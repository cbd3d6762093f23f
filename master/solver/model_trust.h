#pragma once

#include "common/chemistry/integrals.h"
#include "common/chemistry/symmetry.h"
#include "master/davidson/root_search.h"

namespace sigmaq {

// A model is made of low diagonal elements. It shows all low states only if no state gains much more from
// couplings than the lowest root did. That holds for a molecule in orbitals that suit its mean field, in a
// space that lets that root gain what it can. This judges those conditions from the integrals and from the
// determinant that leads the root.
ModelTrust judge_models(const Integrals& integrals, const Symmetry& symmetry, String alpha, String beta);

}  // namespace sigmaq
