#include "master/davidson/preconditioner.h"

#include <algorithm>

namespace sigmaq {
namespace {

// Without a floor, a model that is nearly exact would return the Ritz vector itself, and nothing new.
constexpr double kLeastDenominator = 0.03;

}  // namespace

Eigen::Map<const Matrix> matrix_of(const Model& model) {
  return {model.matrix.data(), std::ssize(model.rows), std::ssize(model.rows)};
}

Preconditioner::Preconditioner(const BlockOperator& matrix, const Model& model)
    : diagonal_(matrix.diagonal()), rows_(model.rows), roots_(eigenpairs_of(matrix_of(model))) {}

void Preconditioner::correct_other_rows(double value, std::size_t first, std::size_t last, double* residual,
                                        double* in_model) const {
  for (auto row = std::ranges::lower_bound(rows_, first); row != rows_.end() && *row < last; ++row)
    in_model[row - rows_.begin()] = std::exchange(residual[*row], 0);
  const auto count = Eigen::Index(last - first);
  Eigen::Map<Eigen::ArrayXd>(residual + first, count) /=
      (Eigen::Map<const Eigen::ArrayXd>(&diagonal_[first], count) - value).abs().max(kLeastDenominator);
}

Eigen::VectorXd Preconditioner::correct_model_rows(double value, const Eigen::VectorXd& in_model) const {
  const Eigen::ArrayXd along_roots = roots_.vectors.transpose() * in_model;
  return roots_.vectors *
         (along_roots / (roots_.values.array() - value).abs().max(kLeastDenominator)).matrix();
}

}  // namespace sigmaq
