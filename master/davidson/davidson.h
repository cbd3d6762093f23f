#pragma once

#include <vector>

#include "master/davidson/block_operator.h"
#include "master/davidson/preconditioner.h"
#include "master/davidson/search_space.h"

namespace sigmaq {

// Block Davidson on one operator, a step at a time. It keeps `state` up to date, and can start from a saved
// one.
class Davidson {
 public:
  Davidson(BlockOperator& matrix, const Model& model, BlockState& state, const ScratchFolder& scratch);

  struct Step {
    std::vector<int> active;     // the roots to improve
    std::vector<Vector> starts;  // one for each new root to follow
    bool starts_are_precise = false;
    std::size_t basis_limit = 0;
  };

  // Returns how many vectors it multiplied: none if it found no new direction.
  std::size_t advance(Step step);

  const Preconditioner& preconditioner() const { return preconditioner_; }
  const SearchSpace& space() const { return space_; }
  Vector ritz_vector(int root) const { return in_basis(state_.subspace.basis, root); }
  Vector ritz_image(int root) const { return in_basis(state_.subspace.images, root); }

 private:
  void find_corrections(std::size_t roots);
  void record_roots(const Eigen::VectorXd& residuals, const Matrix& in_model);
  Vector in_basis(const std::vector<LongVector>& vectors, int root) const;

  BlockOperator& matrix_;
  const Model& model_;
  BlockState& state_;
  Preconditioner preconditioner_;
  SearchSpace space_;
  std::vector<Vector> corrections_;  // by root
  Matrix correction_products_;       // (basis, corrections)ᵀ corrections
};

}  // namespace sigmaq
