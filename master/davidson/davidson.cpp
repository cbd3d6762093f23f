#include "master/davidson/davidson.h"

#include <numeric>

namespace sigmaq {
namespace {

// With fewer, the products cost far more than the residuals do.
constexpr std::size_t kFewestRootsToLock = 16;
// In hartree. A root that has moved more may have changed places with another.
constexpr double kMostDriftOfALockedRoot = 1e-9;

}  // namespace

Davidson::Davidson(VectorSpace& vectors, const Preconditioner& preconditioner, SectorState& state)
    : vectors_(vectors), preconditioner_(preconditioner), state_(state), space_(vectors, state.subspace) {}

Davidson::Products Davidson::advance(Step step) {
  if (!std::ranges::includes(corrected_, step.active)) find_corrections(state_.values.size());
  const auto roots = Eigen::Index(state_.values.size() + step.starts.size());
  const bool has_starts = !step.starts.empty();
  Block trials = std::move(step.starts);
  std::vector<Eigen::Index> rows(space_.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::vector<Eigen::Index> places;
  for (const int root : step.active) {
    places.push_back(std::ranges::lower_bound(corrected_, root) - corrected_.begin());
    trials.push_back(corrections_.vectors[places.back()]);
    rows.push_back(space_.size() + places.back());
  }
  corrections_.vectors.clear();
  corrected_.clear();
  const Block& basis = state_.subspace.basis;
  const Matrix products = has_starts ? vectors_.inner_products(basis + trials, trials)
                                     : Matrix(corrections_.products(rows, places));
  const Matrix factors = space_.orthonormalising_factors(make_room(step, roots, products));
  Block columns = basis + trials;
  trials.clear();
  // The rounded vector is the basis vector, so H is applied exactly and nothing is approximated.
  trials = vectors_.combine_and_round(std::move(columns), factors, step.layers);
  Products found{trials.size(), vectors_.multiply(trials + step.passengers)};
  if (!trials.empty()) {
    Block& images = found.of_passengers;
    space_.extend(trials, {images.begin(), images.begin() + std::ssize(trials)}, step.active);
    images.erase(images.begin(), images.begin() + std::ssize(trials));
    if (step.checks_products) space_.check_products(factors.cols());
  }
  find_corrections(roots, &step.active);
  return found;
}

Block Davidson::scaled_roots(const Eigen::VectorXd& factors) const {
  return vectors_.combine(state_.subspace.basis,
                          space_.ritz().vectors.leftCols(factors.size()) * factors.asDiagonal());
}

bool Davidson::unlock_roots() {
  if (has_all_residuals_ || state_.values.size() < kFewestRootsToLock || state_.subspace.is_set_aside)
    return false;
  find_corrections(state_.values.size());
  return true;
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
  reduced.topRows(kept.cols()) = overlaps_of(kept, products.topRows(kept.rows()));
  reduced.bottomRows(count) = products.bottomRows(count);
  return reduced;
}

// If the `active` roots are given, others may be locked.
void Davidson::find_corrections(std::size_t roots, const std::vector<int>* active) {
  const Eigenpairs& ritz = space_.ritz();
  const int count = int(std::min(Eigen::Index(roots), ritz.values.size()));
  corrected_.clear();
  for (int k = 0; k < count; ++k) {
    const bool is_locked = active != nullptr && std::size_t(count) >= kFewestRootsToLock &&
                           k < std::ssize(state_.values) &&
                           std::abs(ritz.values[k] - state_.values[k]) < kMostDriftOfALockedRoot &&
                           !std::ranges::binary_search(*active, k);
    if (!is_locked) corrected_.push_back(k);
  }
  has_all_residuals_ = std::ssize(corrected_) == count;
  const Eigen::VectorXd values = ritz.values(corrected_);
  const Eigen::Index size = space_.size();
  Matrix factors(2 * size, values.size());
  factors.topRows(size) = ritz.vectors(Eigen::seqN(0, size), corrected_);
  factors.bottomRows(size) = -factors.topRows(size) * values.asDiagonal();
  corrections_ =
      preconditioner_.apply({state_.subspace.images + state_.subspace.basis, factors, values}, size);
  state_.values.assign(ritz.values.begin(), ritz.values.begin() + count);
  state_.residuals.resize(count);
  for (Eigen::Index k = 0; k < values.size(); ++k)
    state_.residuals[corrected_[k]] = corrections_.residual_norms[k];
  const Rows& rows = preconditioner_.model_rows();
  const Eigen::ArrayXd weights =
      (vectors_.gather(state_.subspace.basis, rows) * space_.ritz().vectors.col(0)).array().square();
  Eigen::Index leader = 0;
  state_.leader = {weights.maxCoeff(&leader), rows[leader]};
}

}  // namespace sigmaq
