#include "common/algebra/small_matrices.h"

#include <Eigen/Eigenvalues>
#include <cmath>
#include <stdexcept>

#include "common/algebra/lapack.h"

namespace sigmaq {
namespace {

bool is_large(const Eigen::Ref<const Matrix>& left, const Eigen::Ref<const Matrix>& right) {
  return double(left.size()) * double(right.cols()) > std::pow(2 * kLargestRepeatedMatrix, 3);
}

void require_finite(const Matrix& matrix) {
  if (!matrix.allFinite()) throw std::runtime_error("the Hamiltonian overflows: its integrals are too large");
}

Eigen::SelfAdjointEigenSolver<Matrix> diagonalised(const Matrix& symmetric, int options) {
  require_finite(symmetric);
  return Eigen::SelfAdjointEigenSolver<Matrix>(symmetric, options);
}

}  // namespace

Eigenpairs eigenpairs_of(const Matrix& symmetric, Eigen::Index largest_small) {
  if (symmetric.size() == 0) return {};
  if (symmetric.rows() > largest_small) {
    require_finite(symmetric);
    return lapack::eigenpairs_of(symmetric);
  }
  const auto solver = diagonalised(symmetric, Eigen::ComputeEigenvectors);
  return {solver.eigenvalues(), solver.eigenvectors()};
}

Eigenpairs lowest_eigenpairs_of(Matrix symmetric, Eigen::Index count) {
  require_finite(symmetric);
  return lapack::lowest_eigenpairs_of(std::move(symmetric), count);
}

Matrix product_of(const Eigen::Ref<const Matrix>& left, const Eigen::Ref<const Matrix>& right) {
  return is_large(left, right) ? lapack::product(left, false, right) : Matrix(left * right);
}

Matrix overlaps_of(const Eigen::Ref<const Matrix>& left, const Eigen::Ref<const Matrix>& right) {
  return is_large(left, right) ? lapack::product(left, true, right) : Matrix(left.transpose() * right);
}

Eigen::VectorXd eigenvalues_of(const Matrix& symmetric) {
  return diagonalised(symmetric, Eigen::EigenvaluesOnly).eigenvalues();
}

Matrix orthonormaliser(const Matrix& gram, double shortest, Eigen::Index largest_small) {
  const auto [squares, directions] = eigenpairs_of(gram, largest_small);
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
