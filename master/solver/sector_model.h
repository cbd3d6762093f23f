#pragma once

#include "common/chemistry/slater_condon.h"
#include "master/davidson/block_operator.h"

namespace sigmaq {

// H on at least `rows` functions of a sector that are likely to lead its lowest states. Its reference rows
// are those with no more open shells than M_s demands.
Model model_of(const Integrals& integrals, const Diagonal& diagonal, const Space& part, std::size_t rows);

}  // namespace sigmaq
