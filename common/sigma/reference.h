#pragma once

#include <functional>
#include <span>

#include "common/chemistry/integrals.h"
#include "common/chemistry/space.h"

namespace sigmaq {

// The plain twin of the kernels: one row of H at a time, by a search and the Slater-Condon rules.

// Calls visit(column, element) once for each function of `part` within two excitations of function `row`.
void for_each_coupling(const Integrals& integrals, const Space& part, std::size_t row,
                       const std::function<void(std::size_t, double)>& visit);

double reference_product(const Integrals& integrals, const Space& part, std::size_t row,
                         std::span<const double> x);

}  // namespace sigmaq
