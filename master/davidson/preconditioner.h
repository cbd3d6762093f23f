#pragma once

#include "master/davidson/block_operator.h"
#include "master/davidson/small_matrices.h"

namespace sigmaq {

// |M - value|⁻¹, where M is H on the model's rows and H's diagonal elsewhere. It is positive definite, so
// that a lower state hidden in a Ritz vector grows instead of being filtered out.
class Preconditioner {
 public:
  Preconditioner(const BlockOperator& matrix, const Model& model);

  const Eigenpairs& model_roots() const { return roots_; }

  // Turns a part of a residual, from row `first` on, into a correction; that is wrong on the model's rows.
  void correct_other_rows(double value, std::size_t first, std::span<double> residual) const;
  Eigen::VectorXd correct_model_rows(double value, const Eigen::VectorXd& in_model) const;

 private:
  double origin_;                // near the low end of the diagonal, where precision matters
  LargeVector<float> diagonal_;  // from the origin
  Eigenpairs roots_;
};

Eigen::Map<const Matrix> matrix_of(const Model& model);

}  // namespace sigmaq
