#include "master/davidson/davidson.h"

#include <numeric>

#include "common/simd/tall_products.h"

namespace sigmaq {

Davidson::Davidson(BlockOperator& matrix, const Model& model, BlockState& state)
    : matrix_(matrix), model_(model), state_(state), preconditioner_(matrix, model), space_(state.subspace) {
  if (space_.size() != 0) find_corrections(state.values.size());
}

std::size_t Davidson::advance(Step step) {
  const auto roots = Eigen::Index(state_.values.size() + step.starts.size());
  const bool has_starts = !step.starts.empty();
  std::vector<Vector> trials = std::move(step.starts);
  std::vector<Eigen::Index> rows(space_.size());
  std::iota(rows.begin(), rows.end(), 0);
  for (const int root : step.active) {
    trials.push_back(std::move(corrections_[root]));
    rows.push_back(space_.size() + root);
  }
  corrections_.clear();
  const Eigen::Index count = std::ssize(trials);
  Matrix products = has_starts ? inner_products(columns_of(state_.subspace.basis, trials), columns_of(trials),
                                                matrix_.size())
                               : Matrix(correction_products_(rows, step.active));

  const auto limit = Eigen::Index(step.basis_limit);
  if (space_.size() + count > limit && space_.size() != 0) {
    // The vectors of the step before carry the search direction, so a restart loses little.
    const Eigen::Index previous = std::ssize(step.active);
    const Eigen::Index spare = std::max<Eigen::Index>(0, limit - roots - previous - count);
    const Matrix kept = space_.restart(std::ssize(state_.values) + spare / 3, previous);
    Matrix reduced(kept.cols() + count, count);
    reduced.topRows(kept.cols()) = kept.transpose() * products.topRows(kept.rows());
    reduced.bottomRows(count) = products.bottomRows(count);
    products = reduced;
  }

  space_.orthonormalise(trials, products);
  const std::size_t multiplied = trials.size();
  if (multiplied != 0) {
    std::vector<Vector> images = matrix_.multiply(trials, !step.starts_are_precise);
    space_.extend(std::move(trials), std::move(images), step.active);
  }
  find_corrections(std::min(roots, space_.ritz().values.size()));
  return multiplied;
}

// One pass over the basis gives the residuals, their norms, the corrections and their overlaps.
void Davidson::find_corrections(std::size_t roots) {
  const Eigen::Index count = std::min(Eigen::Index(roots), space_.ritz().values.size());
  const Eigen::VectorXd values = space_.ritz().values.head(count);
  const auto& [basis, images, projected, overlap, previous] = state_.subspace;
  Matrix factors(2 * space_.size(), count);
  factors.topRows(space_.size()) = space_.ritz().vectors.leftCols(count);
  factors.bottomRows(space_.size()) = -factors.topRows(space_.size()) * values.asDiagonal();
  corrections_ = new_vectors(count, matrix_.size());
  const Columns sources = columns_of(images, basis);
  const Columns all = columns_of(basis, corrections_);
  const std::vector<double*> targets = writable_columns_of(corrections_);
  const std::vector<std::size_t>& model_rows = model_.rows;
  Matrix in_model(model_rows.size(), count);
  const Matrix sums = sum_over_runs(
      matrix_.size(), std::ssize(all), count + 1, [&](std::size_t first, std::size_t last, Matrix& sum) {
        combine_columns(sources, factors.data(), targets, first, last);
        for (Eigen::Index k = 0; k < count; ++k) {
          sum(k, count) +=
              Eigen::Map<Eigen::VectorXd>(targets[k] + first, Eigen::Index(last - first)).squaredNorm();
          preconditioner_.correct_other_rows(values[k], first, last, targets[k], in_model.col(k).data());
        }
        add_inner_products(all, std::span(all).last(count), first, last, sum.data());
      });

  state_.values.assign(values.begin(), values.end());
  state_.residuals.resize(count);
  for (Eigen::Index k = 0; k < count; ++k) {
    state_.residuals[k] = std::sqrt(sums(k, count));
    const Eigen::VectorXd correction = preconditioner_.correct_model_rows(values[k], in_model.col(k));
    for (std::size_t i = 0; i < model_rows.size(); ++i)
      targets[k][model_rows[i]] = correction[Eigen::Index(i)];
  }
  Matrix all_in_model(model_rows.size(), all.size());
  for (Eigen::Index j = 0; j < all_in_model.cols(); ++j)
    for (Eigen::Index i = 0; i < all_in_model.rows(); ++i) all_in_model(i, j) = all[j][model_rows[i]];
  const Eigen::ArrayXXd squares =
      (all_in_model.leftCols(space_.size()) * factors.topRows(space_.size())).array().square();
  state_.model_weights.clear();
  for (const auto root : squares.colwise()) state_.model_weights.push_back(root.sum());
  state_.reference_weight = 0;
  for (const std::size_t row : model_.references)
    state_.reference_weight = std::max(state_.reference_weight, squares(Eigen::Index(row), 0));
  correction_products_ = sums.leftCols(count) + all_in_model.transpose() * all_in_model.rightCols(count);
}

Vector Davidson::in_basis(const std::vector<Vector>& vectors, int root) const {
  Vector result(matrix_.size());
  combine(columns_of(vectors), space_.ritz().vectors.col(root), {&result, 1});
  return result;
}

}  // namespace sigmaq
