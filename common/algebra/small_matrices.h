#pragma once

#include <Eigen/Core>
#include <vector>

namespace sigmaq {

using Matrix = Eigen::MatrixXd;

struct Eigenpairs {
  Eigen::VectorXd values;  // rising
  Matrix vectors;
};

Eigenpairs eigenpairs_of(const Matrix& symmetric);
Eigen::VectorXd eigenvalues_of(const Matrix& symmetric);

// X with Xᵀ gram X = 1. Directions whose squared length is below `shortest` are left out.
Matrix orthonormaliser(const Matrix& gram, double shortest);

// Between orbitals as columns and a rotation as it is stored: [old orbital, new orbital], row-major.
Matrix as_columns(const std::vector<double>& rotation);
std::vector<double> as_rotation(const Matrix& columns);

}  // namespace sigmaq
