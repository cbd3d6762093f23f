#pragma once

#include <vector>

#include "common/chemistry/symmetry.h"

namespace sigmaq {

// For each label, up to `count` determinants with a low diagonal and distinct spatial occupations, lowest
// first. The search moves electrons from the reference for as long as that finds lower ones.
std::vector<DeterminantList> low_configurations(const Integrals& integrals, const Symmetry& symmetry,
                                                String alpha, String beta, std::size_t count);

}  // namespace sigmaq
