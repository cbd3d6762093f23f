#pragma once

#include "common/chemistry/low_functions.h"
#include "master/davidson/vector_space.h"

namespace sigmaq {

// H on at least `rows` functions of a sector that are likely to lead its lowest states.
Model model_of(const Integrals& integrals, const Space& part, const Rankings& ranked, std::size_t rows);

}  // namespace sigmaq
