#pragma once

#include <span>
#include <vector>

#include "common/chemistry/density_matrices.h"
#include "common/chemistry/system.h"

namespace sigmaq {

// In falling order of occupation.
struct NaturalOrbitals {
  std::vector<double> occupations;
  std::vector<double> coefficients;  // [old orbital, natural orbital], row-major and orthogonal
  std::vector<int> labels;           // that of the old orbitals which each is made of

  static auto fields(auto& m) { return std::tie(m.occupations, m.coefficients, m.labels); }
};

// The eigenvectors of a one-particle matrix, within each of the orbitals' `labels` (Symmetry::labels).
// Rounding does not decide the result: among equal occupations the orbitals stay as near to the old ones as
// they can, and in their order, and each has a positive leading coefficient.
NaturalOrbitals natural_orbitals(std::span<const double> one_body, const std::vector<int>& labels);

// The occupations alone, which is quicker.
std::vector<double> natural_occupations(std::span<const double> one_body, const std::vector<int>& labels);

// What a report shows. The matrices of the two spins cannot be added if each has its own orbitals.
struct NaturalOccupations {
  std::vector<double> total;
  std::array<std::vector<double>, 2> by_spin;  // in place of the total, for unrestricted orbitals
};

NaturalOccupations natural_occupations(const DensityMatrices& matrices, const std::vector<int>& labels,
                                       bool spins_share_orbitals);

// A rotation is [old orbital, new orbital], for both spins.
bool mixes_irreps(const std::vector<double>& rotation, const std::vector<int>& orbital_irreps);

// The system in other orbitals, with their irreps unless the rotation mixes those.
System rotate(const System& system, const std::vector<double>& rotation);

// An estimate of what that takes at most, the result included.
double bytes_to_rotate(const System& system);

// Matrices over the new orbitals, carried back to the old ones.
DensityMatrices in_old_orbitals(DensityMatrices matrices, const std::vector<double>& rotation);

}  // namespace sigmaq
