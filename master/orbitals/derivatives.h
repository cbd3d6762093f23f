#pragma once

#include "common/algebra/small_matrices.h"
#include "master/density/density_calculator.h"

namespace sigmaq {

// Of the energy at fixed coefficients, as the orbitals become those times exp(κ), where κ(q, p) = -κ(p, q).
struct OrbitalDerivatives {
  Matrix gradient;   // (q, p): by κ(q, p)
  Matrix curvature;  // the second derivative by the same
};

// The integrals must be restricted, and the densities of order 2.
OrbitalDerivatives orbital_derivatives(const Integrals& integrals, const PackedDensities& densities);

}  // namespace sigmaq
