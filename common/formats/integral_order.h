#pragma once

#include "common/formats/listed_integrals.h"

namespace sigmaq {

enum class IntegralOrder { kAsRead, kSwapped, kUnclear };

// Physicists' <pr|qs> and chemists' (pq|rs) differ by a swap of the middle indices, and a file that holds one
// in place of the other still gives a Hermitian H. So the integrals decide whether `listed` needs that swap.
IntegralOrder find_integral_order(const ListedIntegrals& listed, bool is_molecule);

void swap_middle_indices(std::vector<TwoBodyEntry>& entries);

}  // namespace sigmaq
