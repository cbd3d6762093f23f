#include "common/algebra/small_matrices.h"

#include <Eigen/Eigenvalues>
#include <stdexcept>

namespace sigmaq {
namespace {

Eigen::SelfAdjointEigenSolver<Matrix> diagonalised(const Matrix& symmetric, int options) {
  if (!symmetric.allFinite())
    throw std::runtime_error("the Hamiltonian overflows: its integrals are too large");
  return Eigen::SelfAdjointEigenSolver<Matrix>(symmetric, options);
}

}  // namespace

Eigenpairs eigenpairs_of(const Matrix& symmetric) {
  if (symmetric.size() == 0) return {};
  const auto solver = diagonalised(symmetric, Eigen::ComputeEigenvectors);
  return {solver.eigenvalues(), solver.eigenvectors()};
}

Eigen::VectorXd eigenvalues_of(const Matrix& symmetric) {
  return diagonalised(symmetric, Eigen::EigenvaluesOnly).eigenvalues();
}

Matrix orthonormaliser(const Matrix& gram, double shortest) {
  const auto [squares, directions] = eigenpairs_of(gram);
  const Eigen::Index kept = (squares.array() > shortest).count();
  return directions.rightCols(kept) * squares.tail(kept).cwiseSqrt().cwiseInverse().asDiagonal();
}

}  // namespace sigmaq
