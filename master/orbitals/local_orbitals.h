#pragma once

#include <vector>

#include "master/orbitals/localiser.h"
#include "master/orbitals/mean_field.h"

namespace sigmaq {

// Orthonormal orbitals as columns, each with a symmetry label.
struct LabelledOrbitals {
  Matrix columns;
  std::vector<int> labels;
};

// The natural orbitals of a mean field, by what they hold. An open shell lies mostly with one spin.
struct Shells {
  Matrix closed;
  MatrixBySpin open;
  Matrix empty;
};
Shells shells_of(const MatrixBySpin& densities);

Matrix side_by_side(const Matrix& left, const Matrix& right);

// Each kind of shell is localised apart, so the mean field stays close to one determinant. Orbitals of
// different `labels` do not mix.
LabelledOrbitals split_localised(const Localiser& localiser, const MatrixBySpin& densities,
                                 const std::vector<int>& labels);

// What is left of the labels of the symmetry operations that hardly hinder that, such as the plane of a
// molecule.
std::vector<int> labels_that_stay(const Localiser& localiser, const MatrixBySpin& densities,
                                  const std::vector<int>& labels);

// The factor by which localising the closed shells raises their Σ (ii|ii) above that of canonical orbitals.
// It grows with the number of atoms.
double gain_from_localising(const Integrals& integrals, const Localiser& localiser, const MeanField& field);

}  // namespace sigmaq
