#pragma once

#include <optional>

#include "common/simd/rounding.h"
#include "common/support/large_vector.h"
#include "common/vectors/vector_algebra.h"

namespace sigmaq {

// For vectors that this process can reach: in its memory, its scratch files or its device. They may be a run
// of the rows of longer vectors, from whose first all rows then count.
class RowAlgebra : public virtual VectorAlgebra {
 public:
  virtual VectorHandle keep(Vector values) = 0;
  // All its numbers: in place, or copied to `spare`.
  virtual std::span<const double> read(const VectorHandle& vector, Vector& spare) = 0;

  // For `noise` and `precondition`. It is most precise near `lowest`, or else near its own least number.
  virtual VectorHandle compact_diagonal(const Vector& exact, std::optional<double> lowest) = 0;

  // A vector whose numbers are still to be written.
  virtual VectorHandle blank() = 0;
  virtual void write(const VectorHandle& blank, std::size_t first, std::span<const double> values) = 0;

  // Fills `runs` with a layer of the vector's numbers, from run `first`.
  virtual void cut_layer(const VectorHandle& vector, std::size_t first, int layer,
                         std::span<RoundedRun> runs) = 0;
};

}  // namespace sigmaq
