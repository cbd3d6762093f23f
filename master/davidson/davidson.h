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
  };

  // Returns how many vectors it multiplied: none if it found no new direction.
  std::size_t advance(Step step);

 private:
  Matrix make_room(const Step& step, Eigen::Index roots, const Matrix& products);
  void find_corrections(std::size_t roots);

  VectorSpace& vectors_;
  const Preconditioner& preconditioner_;
  SectorState& state_;
  SearchSpace space_;
  VectorSpace::Corrections corrections_;  // by root
};

}  // namespace sigmaq
