#include "master/davidson/davidson.h"

#include <numeric>

#include "common/simd/tall_products.h"
#include "master/davidson/passes.h"

namespace sigmaq {

Davidson::Davidson(BlockOperator& matrix, const Model& model, BlockState& state, const ScratchFolder& scratch)
    : matrix_(matrix),
      model_(model),
      state_(state),
      preconditioner_(matrix, model),
      space_(state.subspace, scratch) {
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
  Matrix products = has_starts
                        ? Columns(state_.subspace.basis, trials).inner_products(space_.size() + count, count)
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
    // The rounded vector is the basis vector, so H is applied exactly and nothing is approximated.
    if (!step.starts_are_precise) std::ranges::for_each(trials, round_in_place);
    std::vector<Vector> images = matrix_.multiply(trials, !step.starts_are_precise);
    space_.extend(std::move(trials), std::move(images), step.active);
  }
  find_corrections(roots);
  return multiplied;
}

// One pass over the basis gives the residuals, their norms, the corrections and their overlaps.
void Davidson::find_corrections(std::size_t roots) {
  const Eigen::Index count = std::min(Eigen::Index(roots), space_.ritz().values.size());
  const Eigen::VectorXd values = space_.ritz().values.head(count);
  const Eigen::Index size = space_.size();
  Matrix factors(2 * size, count);
  factors.topRows(size) = space_.ritz().vectors.leftCols(count);
  factors.bottomRows(size) = -factors.topRows(size) * values.asDiagonal();
  corrections_.resize(count);
  for (Vector& correction : corrections_) correction.resize(matrix_.size());
  const std::vector<std::size_t>& rows = model_.rows;
  Matrix in_model(rows.size(), size + count);  // the basis, and the residuals
  const Columns columns(state_.subspace.images, state_.subspace.basis, corrections_);
  const Matrix sums =
      columns.sum_over_runs(size + count, count + 1, 0, [&](const Columns::Run& run, Matrix& sum) {
        const std::vector<double*> residuals = rows_from(corrections_, run.first);
        const auto basis_and_residuals = run.columns.subspan(size);
        combine_columns(run.columns.first(2 * size), factors.data(), residuals, run.size);
        for (Eigen::Index k = 0; k < count; ++k)
          sum(k, count) += Eigen::Map<Eigen::VectorXd>(residuals[k], Eigen::Index(run.size)).squaredNorm();
        for (auto row = std::ranges::lower_bound(rows, run.first);
             row != rows.end() && *row < run.first + run.size; ++row) {
          for (Eigen::Index j = 0; j < size + count; ++j)
            in_model(row - rows.begin(), j) = basis_and_residuals[j][*row - run.first];
          for (double* residual : residuals) residual[*row - run.first] = 0;
        }
        for (Eigen::Index k = 0; k < count; ++k)
          preconditioner_.correct_other_rows(values[k], run.first, {residuals[k], run.size});
        add_inner_products(basis_and_residuals, run.columns.last(count), run.size, sum.data());
      });

  for (Eigen::Index k = 0; k < count; ++k) {
    in_model.col(size + k) = preconditioner_.correct_model_rows(values[k], in_model.col(size + k));
    for (std::size_t i = 0; i < rows.size(); ++i)
      corrections_[k][rows[i]] = in_model(Eigen::Index(i), size + k);
  }
  correction_products_ = sums.leftCols(count) + in_model.transpose() * in_model.rightCols(count);
  record_roots(sums.col(count).head(count).cwiseSqrt(), in_model.leftCols(size) * factors.topRows(size));
}

void Davidson::record_roots(const Eigen::VectorXd& residuals, const Matrix& in_model) {
  state_.values.assign(space_.ritz().values.begin(), space_.ritz().values.begin() + residuals.size());
  state_.residuals.assign(residuals.begin(), residuals.end());
  state_.model_weights.clear();
  for (const auto root : in_model.colwise()) state_.model_weights.push_back(root.squaredNorm());
  state_.reference_weight = 0;
  for (const std::size_t row : model_.references)
    state_.reference_weight = std::max(state_.reference_weight, std::pow(in_model(Eigen::Index(row), 0), 2));
}

Vector Davidson::in_basis(const std::vector<LongVector>& vectors, int root) const {
  Vector result(matrix_.size());
  Columns(vectors).combine(space_.ritz().vectors.col(root), std::span(&result, 1));
  return result;
}

}  // namespace sigmaq
