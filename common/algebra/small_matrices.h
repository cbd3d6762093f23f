#pragma once

#include <Eigen/Core>
#include <vector>

namespace sigmaq {

using Matrix = Eigen::MatrixXd;

struct Eigenpairs {
  Eigen::VectorXd values;  // rising
  Matrix vectors;
};

// Larger matrices go to LAPACK and BLAS, which use all threads. Below this, one call does not repay loading
// them.
constexpr Eigen::Index kLargestSmallMatrix = 700;
// The same for a matrix that comes again in every iteration.
constexpr Eigen::Index kLargestRepeatedMatrix = 150;

Eigenpairs eigenpairs_of(const Matrix& symmetric, Eigen::Index largest_small = kLargestSmallMatrix);
Eigenpairs lowest_eigenpairs_of(Matrix symmetric, Eigen::Index count);
Eigen::VectorXd eigenvalues_of(const Matrix& symmetric);

// left × right, and leftᵀ × right.
Matrix product_of(const Eigen::Ref<const Matrix>& left, const Eigen::Ref<const Matrix>& right);
Matrix overlaps_of(const Eigen::Ref<const Matrix>& left, const Eigen::Ref<const Matrix>& right);

// X with Xᵀ gram X = 1. Directions whose squared length is below `shortest` are left out.
Matrix orthonormaliser(const Matrix& gram, double shortest, Eigen::Index largest_small = kLargestSmallMatrix);

// Between orbitals as columns and a rotation as it is stored: [old orbital, new orbital], row-major.
Matrix as_columns(const std::vector<double>& rotation);
std::vector<double> as_rotation(const Matrix& columns);

}  // namespace sigmaq
