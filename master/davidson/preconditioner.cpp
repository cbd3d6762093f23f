#include "master/davidson/preconditioner.h"

namespace sigmaq {

Preconditioner::Preconditioner(VectorSpace& vectors, const Model& model)
    : vectors_(vectors),
      rows_(model.rows),
      diagonal_(vectors.diagonal()),
      roots_(eigenpairs_of(model.matrix)) {}

Eigen::ArrayXd Preconditioner::denominators(double shift) const {
  return (roots_.values.array() - shift).abs().max(kLeastDenominator);
}

VectorSpace::Corrections Preconditioner::apply(const VectorSpace::Residuals& residuals,
                                               std::size_t compared) const {
  const Matrix on_rows = vectors_.gather(residuals.columns, rows_) * residuals.factors;
  Matrix along_roots = roots_.vectors.transpose() * on_rows;
  for (Eigen::Index k = 0; k < along_roots.cols(); ++k)
    along_roots.col(k).array() /= denominators(residuals.shifts[k]);
  return vectors_.precondition(residuals, diagonal_, rows_, roots_.vectors * along_roots, compared);
}

VectorHandle Preconditioner::random_residual(const Eigen::VectorXd& on_roots, double elsewhere, double shift,
                                             std::uint64_t seed) const {
  Block parts =
      vectors_.scatter(rows_, roots_.vectors * (on_roots.array() * denominators(shift).sqrt()).matrix());
  parts.push_back(vectors_.noise(seed, diagonal_, shift, rows_));
  return vectors_.combine(std::move(parts), Eigen::Vector2d(1, elsewhere)).front();
}

}  // namespace sigmaq
