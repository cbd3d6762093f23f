#include "master/davidson/search_space.h"

#include "master/davidson/passes.h"

namespace sigmaq {
namespace {

std::vector<double> stored(const Matrix& matrix) { return {matrix.data(), matrix.data() + matrix.size()}; }

// Adds the columns `added`, and their mirror images as rows, to a symmetric matrix.
Matrix bordered(const Matrix& old, const Matrix& added) {
  Matrix grown(added.rows(), added.rows());
  grown.topLeftCorner(old.rows(), old.cols()) = old;
  grown.bottomRows(added.cols()) = added.transpose();
  grown.rightCols(added.cols()) = added;
  return grown.selfadjointView<Eigen::Upper>();
}

}  // namespace

void SearchSpace::orthonormalise(std::vector<Vector>& trials, const Matrix& products) const {
  const Eigen::Index count = std::ssize(trials);
  const Eigen::ArrayXd squares = products.bottomRows(count).diagonal();
  const Matrix scale = (squares > 0).select(squares.rsqrt(), 0).matrix().asDiagonal();
  const Matrix along_ritz = ritz_.vectors.transpose() * products.topRows(size()) * scale;
  const Matrix left = scale * products.bottomRows(count) * scale - along_ritz.transpose() * along_ritz;
  constexpr double kDependent = 1e-11;
  const Matrix mix = orthonormaliser(left, kDependent);
  Matrix factors(size() + count, mix.cols());
  factors.topRows(size()) = -ritz_.vectors * along_ritz * mix;
  factors.bottomRows(count) = scale * mix;
  Columns(data_.basis, trials).combine(factors, std::span(trials).first(mix.cols()));
  trials.resize(mix.cols());
}

void SearchSpace::extend(std::vector<Vector> trials, std::vector<Vector> images,
                         const std::vector<int>& active) {
  const Eigen::Index count = std::ssize(trials);
  const Matrix products = Columns(data_.basis, trials, images).inner_products(size() + count, 2 * count);
  data_.overlap = stored(bordered(square(data_.overlap), products.leftCols(count)));
  data_.projected = stored(bordered(square(data_.projected), products.rightCols(count)));
  Matrix previous = Matrix::Zero(size() + count, std::ssize(active));
  for (Eigen::Index k = 0; k < previous.cols(); ++k)
    previous.col(k).head(size()) = ritz_.vectors.col(active[k]);
  data_.previous = stored(previous);
  for (Vector& trial : trials) data_.basis.emplace_back(std::move(trial), scratch_);
  for (Vector& image : images) data_.images.emplace_back(std::move(image), scratch_);
  find_ritz_pairs();
}

Matrix SearchSpace::restart(Eigen::Index roots, Eigen::Index previous) {
  roots = std::min(roots, ritz_.vectors.cols());
  const Eigen::Map<const Matrix> earlier(data_.previous.data(), size(), std::ssize(data_.previous) / size());
  const Matrix rest = ritz_.vectors.rightCols(ritz_.vectors.cols() - roots);
  Matrix steps =
      rest.transpose() * square(data_.overlap) * earlier.leftCols(std::min(previous, earlier.cols()));
  for (auto step : steps.colwise()) step.normalize();
  const Matrix directions = rest * steps * orthonormaliser(steps.transpose() * steps, 1e-8);
  Matrix kept(size(), roots + directions.cols());
  kept.leftCols(roots) = ritz_.vectors.leftCols(roots);
  kept.rightCols(directions.cols()) = directions;
  data_.projected = stored(kept.transpose() * square(data_.projected) * kept);
  data_.overlap = stored(kept.transpose() * square(data_.overlap) * kept);
  data_.previous.clear();
  replace_by_combinations(data_.images, kept);
  replace_by_combinations(data_.basis, kept);
  find_ritz_pairs();
  return kept;
}

// In place as far as it can be: a rounded vector has no room for a result.
void SearchSpace::replace_by_combinations(std::vector<LongVector>& vectors, const Matrix& factors) const {
  std::vector<LongVector> results;
  results.reserve(factors.cols());
  std::vector<LongVector*> places;
  for (LongVector& vector : vectors)
    if (!vector.is_rounded() && std::ssize(places) < factors.cols()) places.push_back(&vector);
  while (std::ssize(places) < factors.cols())
    places.push_back(&results.emplace_back(LongVector::blank(vectors.front().size(), scratch_)));
  Columns(vectors).combine(factors, places);
  std::vector<LongVector> combined;
  combined.reserve(places.size());
  for (LongVector* place : places) combined.push_back(std::move(*place));
  vectors = std::move(combined);
}

double SearchSpace::asymmetry(Eigen::Index count) const {
  const Matrix mirrored =
      Columns(data_.images, std::span(data_.basis).last(count)).inner_products(size(), count);
  const auto projected = square(data_.projected);
  return (mirrored - projected.rightCols(count)).cwiseAbs().maxCoeff() /
         (1 + projected.cwiseAbs().maxCoeff());
}

void SearchSpace::find_ritz_pairs() {
  if (size() == 0) return void(ritz_ = {});
  // Without the shift, rounding in the overlap would be multiplied by the whole electronic energy.
  const double shift = data_.projected.front() / data_.overlap.front();
  const Matrix axes = orthonormaliser(square(data_.overlap), 1e-6);
  ritz_ = eigenpairs_of(axes.transpose() * (square(data_.projected) - shift * square(data_.overlap)) * axes);
  ritz_.values.array() += shift;
  ritz_.vectors = axes * ritz_.vectors;
}

}  // namespace sigmaq
