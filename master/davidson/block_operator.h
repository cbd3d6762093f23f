#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "common/support/large_vector.h"

namespace sigmaq {

// The submatrix on a few important rows, which is solved exactly.
struct Model {
  std::vector<std::size_t> rows;        // rising
  std::vector<double> matrix;           // rows × rows
  std::vector<std::size_t> references;  // places in `rows` of those that can dominate a simple ground state
};

// A real symmetric matrix, as Davidson sees it.
class BlockOperator {
 public:
  virtual ~BlockOperator() = default;

  virtual std::size_t size() const = 0;
  virtual Vector diagonal() const = 0;

  // At least `rows` rows, or all. It may be called for several operators at once.
  virtual Model model(std::size_t rows) const = 0;

  // Returns the products. Vectors that `are_rounded` can be sent in 8 bits a number.
  virtual std::vector<Vector> multiply(std::span<const Vector> vectors, bool are_rounded) = 0;
};

}  // namespace sigmaq
