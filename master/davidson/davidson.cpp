#include "master/davidson/davidson.h"

#include <numeric>

namespace sigmaq {

Davidson::Davidson(VectorSpace& vectors, const Preconditioner& preconditioner, SectorState& state)
    : vectors_(vectors), preconditioner_(preconditioner), state_(state), space_(vectors, state.subspace) {}

std::size_t Davidson::advance(Step step) {
  if (corrections_.vectors.empty() && !step.active.empty()) find_corrections(state_.values.size());
  const auto roots = Eigen::Index(state_.values.size() + step.starts.size());
  const bool has_starts = !step.starts.empty();
  Block trials = std::move(step.starts);
  std::vector<Eigen::Index> rows(space_.size());
  std::iota(rows.begin(), rows.end(), 0);
  for (const int root : step.active) {
    trials.push_back(corrections_.vectors[root]);
    rows.push_back(space_.size() + root);
  }
  corrections_.vectors.clear();
  const Block& basis = state_.subspace.basis;
  const Matrix products = has_starts ? vectors_.inner_products(basis + trials, trials)
                                     : Matrix(corrections_.products(rows, step.active));
  const Matrix factors = space_.orthonormalising_factors(make_room(step, roots, products));
  Block columns = basis + trials;
  trials.clear();
  // The rounded vector is the basis vector, so H is applied exactly and nothing is approximated.
  trials = vectors_.combine_and_round(std::move(columns), factors, step.layers);
  if (!trials.empty()) {
    space_.extend(trials, vectors_.multiply(trials), step.active);
    if (step.checks_products) space_.check_products(factors.cols());
  }
  find_corrections(roots);
  return trials.size();
}

// Restarts if the trials would not fit. Returns their `products` in terms of the basis that is left.
Matrix Davidson::make_room(const Step& step, Eigen::Index roots, const Matrix& products) {
  const auto limit = Eigen::Index(step.basis_limit);
  const Eigen::Index count = products.cols();
  if (space_.size() + count <= limit || space_.size() == 0) return products;
  // The vectors of the step before carry the search direction, so a restart loses little.
  const Eigen::Index previous = std::ssize(step.active);
  const Eigen::Index spare = std::max<Eigen::Index>(0, limit - roots - previous - count);
  const Matrix kept = space_.restart(std::ssize(state_.values) + spare / 3, previous);
  Matrix reduced(kept.cols() + count, count);
  reduced.topRows(kept.cols()) = kept.transpose() * products.topRows(kept.rows());
  reduced.bottomRows(count) = products.bottomRows(count);
  return reduced;
}

void Davidson::find_corrections(std::size_t roots) {
  const Eigen::Index count = std::min(Eigen::Index(roots), space_.ritz().values.size());
  const Eigen::VectorXd values = space_.ritz().values.head(count);
  const Eigen::Index size = space_.size();
  Matrix factors(2 * size, count);
  factors.topRows(size) = space_.ritz().vectors.leftCols(count);
  factors.bottomRows(size) = -factors.topRows(size) * values.asDiagonal();
  corrections_ =
      preconditioner_.apply({state_.subspace.images + state_.subspace.basis, factors, values}, size);
  state_.values.assign(values.begin(), values.end());
  state_.residuals.assign(corrections_.residual_norms.begin(), corrections_.residual_norms.end());
  const Rows& rows = preconditioner_.model_rows();
  const Eigen::ArrayXd weights =
      (vectors_.gather(state_.subspace.basis, rows) * space_.ritz().vectors.col(0)).array().square();
  Eigen::Index leader = 0;
  state_.leader = {weights.maxCoeff(&leader), rows[leader]};
}

}  // namespace sigmaq
