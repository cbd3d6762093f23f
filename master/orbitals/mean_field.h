#pragma once

#include <array>

#include "common/algebra/small_matrices.h"
#include "common/chemistry/integrals.h"

// Hartree-Fock over the orbitals of restricted integrals.
namespace sigmaq {

using MatrixBySpin = std::array<Matrix, 2>;

// One determinant, in orbitals of its own for each spin.
struct MeanField {
  double energy = 0;
  MatrixBySpin occupied{};  // the orbitals are columns

  int electrons(Spin spin) const { return int(occupied[spin].cols()); }
  Matrix density(Spin spin) const { return occupied[spin] * occupied[spin].transpose(); }
  MatrixBySpin densities() const { return {density(kAlpha), density(kBeta)}; }
};

// A natural orbital of a mean field counts as an open shell if it holds from this much to two less this much.
constexpr double kLeastOpenOccupation = 0.25;

// The pairs of open shells beyond those that M_s demands.
int broken_pairs(const MeanField& field);

Matrix one_body_matrix(const Integrals& integrals);
MatrixBySpin fock_matrices(const Integrals& integrals, const MatrixBySpin& densities);

enum class SpinOrbitals : std::uint8_t { kShared, kFree };

// Goes downhill from the Fock matrices of `start`, and returns the lowest determinant on its way. Shared
// orbitals are those of the mean of the two Fock matrices.
MeanField converge_mean_field(const Integrals& integrals, std::array<int, 2> electrons,
                              const MatrixBySpin& start, SpinOrbitals orbitals, int most_iterations);

// In floating-point operations.
double cost_of_mean_field_iteration(const Integrals& integrals);

}  // namespace sigmaq
