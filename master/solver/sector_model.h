#pragma once

#include "common/chemistry/slater_condon.h"
#include "master/davidson/vector_space.h"

namespace sigmaq {

// H on at least `rows` functions of a sector that are likely to lead its lowest states.
Model model_of(const Integrals& integrals, const Diagonal& diagonal, const Space& part, std::size_t rows);

}  // namespace sigmaq
