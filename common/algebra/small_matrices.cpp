#include "common/algebra/small_matrices.h"

#include <Eigen/Eigenvalues>
#include <cmath>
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

Matrix as_columns(const std::vector<double>& rotation) {
  const Eigen::Index n = std::lround(std::sqrt(rotation.size()));
  return Eigen::Map<const Matrix>(rotation.data(), n, n).transpose();
}

std::vector<double> as_rotation(const Matrix& columns) {
  const Matrix by_row = columns.transpose();
  return {by_row.data(), by_row.data() + by_row.size()};
}

}  // namespace sigmaq
