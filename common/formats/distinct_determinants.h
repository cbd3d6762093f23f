#pragma once

#include <cstddef>
#include <vector>

#include "common/chemistry/strings.h"

namespace sigmaq {

// Drops repeats from `list` and keeps its order. Returns where each original determinant now stands.
std::vector<std::size_t> keep_distinct(DeterminantList& list);

}  // namespace sigmaq
