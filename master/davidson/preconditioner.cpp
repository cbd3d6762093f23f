#include "master/davidson/preconditioner.h"

namespace sigmaq {

Preconditioner::Preconditioner(VectorSpace& vectors, const Rows& rows, const Eigenpairs& roots)
    : vectors_(vectors), rows_(rows), roots_(roots), diagonal_(vectors.diagonal()) {}

Eigen::ArrayXd Preconditioner::denominators(double shift) const {
  return (roots_.values.array() - shift).abs().max(kLeastDenominator);
}

VectorSpace::Corrections Preconditioner::apply(const VectorSpace::Residuals& residuals,
                                               std::size_t compared) const {
  const Matrix on_rows = product_of(vectors_.gather(residuals.columns, rows_), residuals.factors);
  Matrix along_roots = overlaps_of(roots_.vectors, on_rows);
  for (Eigen::Index k = 0; k < along_roots.cols(); ++k)
    along_roots.col(k).array() /= denominators(residuals.shifts[k]);
  return vectors_.precondition(residuals, diagonal_, rows_, product_of(roots_.vectors, along_roots),
                               compared);
}

VectorHandle Preconditioner::random_residual(const Eigen::VectorXd& on_roots, double elsewhere, double shift,
                                             std::uint64_t seed) const {
  Block parts =
      vectors_.scatter(rows_, roots_.vectors * (on_roots.array() * denominators(shift).sqrt()).matrix());
  parts.push_back(vectors_.noise(seed, diagonal_, shift, rows_));
  return vectors_.combine(std::move(parts), Eigen::Vector2d(1, elsewhere)).front();
}

}  // namespace sigmaq
