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

  // Turns rows `first` to `last` of a residual into a correction. The model's rows are moved to `in_model`
  // and left zero, to be filled from correct_model_rows.
  void correct_other_rows(double value, std::size_t first, std::size_t last, double* residual,
                          double* in_model) const;
  Eigen::VectorXd correct_model_rows(double value, const Eigen::VectorXd& in_model) const;

 private:
  Vector diagonal_;
  std::vector<std::size_t> rows_;
  Eigenpairs roots_;
};

Eigen::Map<const Matrix> matrix_of(const Model& model);

}  // namespace sigmaq
