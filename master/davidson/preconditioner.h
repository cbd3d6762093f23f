#pragma once

#include "master/davidson/vector_space.h"

namespace sigmaq {

// |M - shift|⁻¹, where M is H on the model's rows and H's diagonal elsewhere. It is positive definite, so
// that a lower state hidden in a vector grows instead of being filtered out.
class Preconditioner {
 public:
  // The rows and the roots of the model must outlive it. Of a whole sector, the lowest roots will do.
  Preconditioner(VectorSpace& vectors, const Rows& rows, const Eigenpairs& roots);

  const Rows& model_rows() const { return rows_; }
  const Eigenpairs& model_roots() const { return roots_; }

  // See VectorSpace::precondition.
  VectorSpace::Corrections apply(const VectorSpace::Residuals& residuals, std::size_t compared) const;

  // |M - shift|^½ times a vector that has `on_roots` along the model's roots, and random numbers of about
  // `elsewhere` on the other rows.
  VectorHandle random_residual(const Eigen::VectorXd& on_roots, double elsewhere, double shift,
                               std::uint64_t seed) const;

 private:
  Eigen::ArrayXd denominators(double shift) const;

  VectorSpace& vectors_;
  const Rows& rows_;
  const Eigenpairs& roots_;
  VectorHandle diagonal_;
};

}  // namespace sigmaq
