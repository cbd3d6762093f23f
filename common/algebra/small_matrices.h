#pragma once

#include <Eigen/Core>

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

}  // namespace sigmaq
