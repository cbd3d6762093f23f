#pragma once

#include <algorithm>
#include <cmath>

#include "common/formats/listed_integrals.h"

namespace sigmaq {

inline bool differ_beyond_noise(double a, double b) {
  return std::abs(a - b) > kIntegralNoise * std::max(1.0, std::abs(a));
}

// Whether a listed (pq|rs) also stands for its partner (qp|rs), as it does for real orbitals. Throws
// InputError where the listing is not Hermitian or could mean either. Counts lines that a later one
// overrules.
bool is_eight_fold(const ListedIntegrals& listed, std::size_t& reassigned);

}  // namespace sigmaq
