#pragma once

#include "common/vectors/vector_algebra.h"

namespace sigmaq {

// H on a few important rows, which is solved exactly.
struct Model {
  Rows rows;
  Matrix matrix;
};

// The long vectors of one sector, and H on them.
class VectorSpace : public virtual VectorAlgebra {
 public:
  // At least `rows` rows, or all. It may be called for several sectors at once.
  virtual Model model(std::size_t rows) const = 0;

  // Of H. It is good only for `noise` and `precondition`.
  virtual VectorHandle diagonal() = 0;

  // H × vectors, which come from `combine_and_round`.
  virtual Block multiply(const Block& vectors) = 0;
};

}  // namespace sigmaq
