#pragma once

#include <span>
#include <vector>

#include "common/chemistry/system.h"

namespace sigmaq {

// In falling order of occupation.
struct NaturalOrbitals {
  std::vector<double> occupations;
  std::vector<double> coefficients;  // [old orbital, natural orbital], row-major and orthogonal
  std::vector<int> labels;           // that of the old orbitals which each is made of
};

// The eigenvectors of a one-particle matrix, within each of the orbitals' `labels` (Symmetry::labels).
// Rounding does not decide the result: among equal occupations the orbitals stay as near to the old ones as
// they can, and in their order, and each has a positive leading coefficient.
NaturalOrbitals natural_orbitals(std::span<const double> one_body, const std::vector<int>& labels);

// The system in those orbitals, with their irreps. Both spins are rotated alike.
System rotate(const System& system, const NaturalOrbitals& orbitals);

}  // namespace sigmaq
