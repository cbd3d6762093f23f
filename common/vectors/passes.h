#pragma once

#include <functional>
#include <span>

#include "common/vectors/stored_vector.h"

namespace sigmaq {

// Some rows of several vectors, few enough to stay in cache.
struct RowRun {
  static constexpr std::size_t kMostRows = 1024;

  std::size_t first;
  std::size_t size;
  std::span<const double* const> inputs;  // each starts at row `first`
  std::span<double* const> outputs;
};

// One threaded pass over vectors of `size` rows, which reads the inputs and writes the outputs. An output may
// be an input. Returns the sum of what visit(run, sum) adds to a matrix like `zero`. Sums are taken in a
// fixed order, whatever the number of threads.
Matrix pass_over(std::size_t size, const Block& inputs,
                 std::span<const std::shared_ptr<StoredVector>> outputs, const Matrix& zero,
                 const std::function<void(const RowRun&, Matrix&)>& visit);

// Kernels hold the numbers of all vectors for the first function, then for the second, and so on.
Vector side_by_side(const Block& vectors, std::size_t size);
std::vector<Vector> taken_apart(Vector together, std::size_t width);

}  // namespace sigmaq
