#include "master/davidson/preconditioner.h"

#include "common/support/parallel.h"

namespace sigmaq {
namespace {

// Without a floor, a model that is nearly exact would return the Ritz vector itself, and nothing new.
constexpr double kLeastDenominator = 0.03;

}  // namespace

Eigen::Map<const Matrix> matrix_of(const Model& model) {
  return {model.matrix.data(), std::ssize(model.rows), std::ssize(model.rows)};
}

Preconditioner::Preconditioner(const BlockOperator& matrix, const Model& model)
    : origin_(model.matrix.front()), diagonal_(matrix.size()), roots_(eigenpairs_of(matrix_of(model))) {
  const Vector exact = matrix.diagonal();
  parallel_runs(exact.size(), 1 << 16, [&](std::size_t first, std::size_t last) {
    for (std::size_t i = first; i < last; ++i) diagonal_[i] = float(exact[i] - origin_);
  });
}

void Preconditioner::correct_other_rows(double value, std::size_t first, std::span<double> residual) const {
  const Eigen::Map<const Eigen::ArrayXf> diagonal(&diagonal_[first], std::ssize(residual));
  Eigen::Map<Eigen::ArrayXd>(residual.data(), std::ssize(residual)) *=
      (diagonal - float(value - origin_)).abs().max(float(kLeastDenominator)).inverse().eval().cast<double>();
}

Eigen::VectorXd Preconditioner::correct_model_rows(double value, const Eigen::VectorXd& in_model) const {
  const Eigen::ArrayXd along_roots = roots_.vectors.transpose() * in_model;
  return roots_.vectors *
         (along_roots / (roots_.values.array() - value).abs().max(kLeastDenominator)).matrix();
}

}  // namespace sigmaq
