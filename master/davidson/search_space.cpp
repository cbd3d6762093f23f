#include "master/davidson/search_space.h"

#include <cmath>
#include <utility>

namespace sigmaq {
namespace {

// A direction is dropped if less than this share of its squared length is new.
constexpr double kLeastNewInTrial = 1e-11;
constexpr double kLeastNewInStep = 1e-8;
constexpr double kLeastNewInBasis = 1e-6;

std::vector<double> stored(const Matrix& matrix) { return {matrix.data(), matrix.data() + matrix.size()}; }

Matrix in_basis(const Eigen::Ref<const Matrix>& matrix, const Matrix& basis) {
  return product_of(overlaps_of(basis, matrix), basis);
}

// Adds the columns `added`, and their mirror images as rows, to a symmetric matrix.
Matrix bordered(const Matrix& old, const Matrix& added) {
  Matrix grown(added.rows(), added.rows());
  grown.topLeftCorner(old.rows(), old.cols()) = old;
  grown.bottomRows(added.cols()) = added.transpose();
  grown.rightCols(added.cols()) = added;
  return grown.selfadjointView<Eigen::Upper>();
}

}  // namespace

Matrix SearchSpace::orthonormalising_factors(const Matrix& products) const {
  const Eigen::Index count = products.cols();
  const Eigen::ArrayXd squares = products.bottomRows(count).diagonal();
  const Eigen::VectorXd inverse_lengths = (squares > 0).select(squares.rsqrt(), 0);
  const auto scale = inverse_lengths.asDiagonal();
  const Matrix along_ritz = overlaps_of(ritz_.vectors, products.topRows(size())) * scale;
  const Matrix left = scale * products.bottomRows(count) * scale - overlaps_of(along_ritz, along_ritz);
  const Matrix mix = orthonormaliser(left, kLeastNewInTrial, kLargestRepeatedMatrix);
  Matrix factors(size() + count, mix.cols());
  factors.topRows(size()) = -product_of(product_of(ritz_.vectors, along_ritz), mix);
  factors.bottomRows(count) = scale * mix;
  return factors;
}

void SearchSpace::extend(const Block& trials, const Block& images, const std::vector<int>& active) {
  const Eigen::Index count = std::ssize(trials);
  const Matrix products = vectors_.inner_products(data_.basis + trials, trials + images);
  data_.overlap = stored(bordered(square(data_.overlap), products.leftCols(count)));
  data_.projected = stored(bordered(square(data_.projected), products.rightCols(count)));
  Matrix previous = Matrix::Zero(size() + count, std::ssize(active));
  for (Eigen::Index k = 0; k < previous.cols(); ++k)
    previous.col(k).head(size()) = ritz_.vectors.col(active[k]);
  data_.previous = stored(previous);
  data_.basis = data_.basis + trials;
  data_.images = data_.images + images;
  data_.is_set_aside = false;
  ritz_ = ritz_pairs_of(data_);
}

Matrix SearchSpace::restart(Eigen::Index roots, Eigen::Index previous) {
  roots = std::min(roots, ritz_.vectors.cols());
  const Eigen::Map<const Matrix> earlier(data_.previous.data(), size(), std::ssize(data_.previous) / size());
  const Matrix rest = ritz_.vectors.rightCols(ritz_.vectors.cols() - roots);
  Matrix steps = overlaps_of(
      rest, product_of(square(data_.overlap), earlier.leftCols(std::min(previous, earlier.cols()))));
  for (auto step : steps.colwise()) step.normalize();
  const Matrix directions =
      product_of(product_of(rest, steps),
                 orthonormaliser(overlaps_of(steps, steps), kLeastNewInStep, kLargestRepeatedMatrix));
  Matrix kept(size(), roots + directions.cols());
  kept.leftCols(roots) = ritz_.vectors.leftCols(roots);
  kept.rightCols(directions.cols()) = directions;
  data_.projected = stored(in_basis(square(data_.projected), kept));
  data_.overlap = stored(in_basis(square(data_.overlap), kept));
  data_.previous.clear();
  data_.images = vectors_.combine(std::exchange(data_.images, {}), kept);
  data_.basis = vectors_.combine(std::exchange(data_.basis, {}), kept);
  ritz_ = ritz_pairs_of(data_);
  return kept;
}

void SearchSpace::check_products(Eigen::Index count) const {
  const Matrix mirrored =
      vectors_.inner_products(data_.images, {data_.basis.end() - count, data_.basis.end()});
  const auto projected = square(data_.projected);
  require_symmetric((mirrored - projected.rightCols(count)).cwiseAbs().maxCoeff(),
                    1 + projected.cwiseAbs().maxCoeff());
}

Eigenpairs ritz_pairs_of(const Subspace& subspace) {
  const auto size = std::lround(std::sqrt(subspace.overlap.size()));
  if (size == 0) return {};
  const Eigen::Map<const Matrix> overlap(subspace.overlap.data(), size, size);
  const Eigen::Map<const Matrix> projected(subspace.projected.data(), size, size);
  // Without the shift, rounding in the overlap would be multiplied by the whole electronic energy.
  const double shift = projected(0, 0) / overlap(0, 0);
  const Matrix axes = orthonormaliser(overlap, kLeastNewInBasis, kLargestRepeatedMatrix);
  Eigenpairs ritz = eigenpairs_of(in_basis(projected - shift * overlap, axes), kLargestRepeatedMatrix);
  ritz.values.array() += shift;
  ritz.vectors = product_of(axes, ritz.vectors);
  return ritz;
}

void require_symmetric(double difference, double scale) {
  constexpr double kRounding = 1e-11;
  if (!(std::abs(difference) <= kRounding * scale))
    throw WrongProducts("its products are not those of a symmetric matrix");
}

}  // namespace sigmaq
