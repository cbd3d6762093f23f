#pragma once

#include <vector>

#include "master/davidson/preconditioner.h"
#include "master/davidson/search_space.h"

namespace sigmaq {

// Block Davidson in one sector, a step at a time. It keeps `state` up to date, and can start from a saved
// one.
class Davidson {
 public:
  Davidson(VectorSpace& vectors, const Preconditioner& preconditioner, SectorState& state);

  struct Step {
    std::vector<int> active{};  // the roots to improve
    Block starts{};             // one for each new root to follow
    int layers = 1;             // of 8 bits, to which the new vectors are rounded
    std::size_t basis_limit = 0;
    bool checks_products = false;
    Block passengers{};  // rounded vectors of others, which share the pass over H
  };

  struct Products {
    std::size_t own = 0;  // none if it found no new direction
    Block of_passengers{};
  };

  Products advance(Step step);

  // The followed roots, each times its factor.
  Block scaled_roots(const Eigen::VectorXd& factors) const;

  // Among many roots, one that is left alone and whose value stays put is *locked*: its residual is not found
  // again. This finds all residuals, and returns whether any root may have been locked.
  bool unlock_roots();

 private:
  Matrix make_room(const Step& step, Eigen::Index roots, const Matrix& products);
  void find_corrections(std::size_t roots, const std::vector<int>* active = nullptr);

  VectorSpace& vectors_;
  const Preconditioner& preconditioner_;
  SectorState& state_;
  SearchSpace space_;
  std::vector<int> corrected_;  // the roots that have corrections, rising
  VectorSpace::Corrections corrections_;
  bool has_all_residuals_ = false;
};

}  // namespace sigmaq
