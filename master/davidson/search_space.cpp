#include "master/davidson/search_space.h"

#include "common/simd/tall_products.h"
#include "common/support/parallel.h"

namespace sigmaq {
namespace {

std::size_t rows_for_a_thread(std::size_t size) {
  return std::max<std::size_t>(1 << 13, (size / 1024 + 4095) / 4096 * 4096);
}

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

Columns columns_of(std::span<const Vector> vectors, std::span<const Vector> more) {
  Columns columns;
  for (const auto& part : {vectors, more})
    for (const Vector& vector : part) columns.push_back(vector.data());
  return columns;
}

std::vector<double*> writable_columns_of(std::span<Vector> vectors) {
  std::vector<double*> columns;
  for (Vector& vector : vectors) columns.push_back(vector.data());
  return columns;
}

std::vector<Vector> new_vectors(std::size_t count, std::size_t size) {
  std::vector<Vector> vectors(count);
  for (Vector& vector : vectors) vector.resize(size);
  return vectors;
}

Matrix sum_over_runs(std::size_t size, Eigen::Index rows, Eigen::Index columns,
                     const std::function<void(std::size_t, std::size_t, Matrix&)>& add) {
  constexpr std::size_t kCachedRun = 1024;
  constexpr std::size_t kMostPartialSums = 1 << 22;
  const std::size_t grain = std::max(rows_for_a_thread(size), size * rows * columns / kMostPartialSums);
  std::vector<Matrix> sums((size + grain - 1) / grain);
  parallel_runs(size, grain, [&](std::size_t first, std::size_t last) {
    Matrix sum = Matrix::Zero(rows, columns);
    for (std::size_t run = first; run < last; run += kCachedRun)
      add(run, std::min(last, run + kCachedRun), sum);
    sums[first / grain] = std::move(sum);
  });
  Matrix total = Matrix::Zero(rows, columns);
  for (const Matrix& sum : sums) total += sum;
  return total;
}

Matrix inner_products(const Columns& left, const Columns& right, std::size_t size) {
  return sum_over_runs(size, std::ssize(left), std::ssize(right),
                       [&](std::size_t first, std::size_t last, Matrix& sum) {
                         add_inner_products(left, right, first, last, sum.data());
                       });
}

void combine(const Columns& columns, const Matrix& factors, std::span<Vector> results) {
  if (results.empty()) return;
  const std::vector<double*> targets = writable_columns_of(results);
  const std::size_t size = results.front().size();
  parallel_runs(size, rows_for_a_thread(size), [&](std::size_t first, std::size_t last) {
    combine_columns(columns, factors.data(), targets, first, last);
  });
}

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
  combine(columns_of(data_.basis, trials), factors, std::span(trials).first(mix.cols()));
  trials.resize(mix.cols());
}

void SearchSpace::extend(std::vector<Vector> trials, std::vector<Vector> images,
                         const std::vector<int>& active) {
  const Eigen::Index count = std::ssize(trials);
  const Matrix products =
      inner_products(columns_of(data_.basis, trials), columns_of(trials, images), trials.front().size());
  data_.overlap = stored(bordered(square(data_.overlap), products.leftCols(count)));
  data_.projected = stored(bordered(square(data_.projected), products.rightCols(count)));
  Matrix previous = Matrix::Zero(size() + count, std::ssize(active));
  for (Eigen::Index k = 0; k < previous.cols(); ++k)
    previous.col(k).head(size()) = ritz_.vectors.col(active[k]);
  data_.previous = stored(previous);
  std::ranges::move(trials, std::back_inserter(data_.basis));
  std::ranges::move(images, std::back_inserter(data_.images));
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
  for (std::vector<Vector>* vectors : {&data_.basis, &data_.images}) {
    combine(columns_of(*vectors), kept, std::span(*vectors).first(kept.cols()));
    vectors->resize(kept.cols());
  }
  find_ritz_pairs();
  return kept;
}

double SearchSpace::asymmetry(Eigen::Index count) const {
  const Matrix mirrored = inner_products(
      columns_of(data_.images), columns_of(std::span(data_.basis).last(count)), data_.basis.front().size());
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
