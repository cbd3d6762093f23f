#pragma once

#include <optional>

#include "common/chemistry/space.h"
#include "common/simd/rounding.h"

namespace sigmaq {

// A whole rounded vector, as the kernels read it: one Short for each determinant. The 8 bits of a function
// will not do, because its mirror image lies among numbers that have other scales.
class TrialVector {
 public:
  // `unfolded` is `part` with flip = 0. Both must outlive it.
  TrialVector(const Space& part, const Space& unfolded);

  // Sets the functions from `first`, a multiple of kRoundedRun. Once all are set, call `unfold`.
  void put(std::size_t first, std::span<const RoundedRun> runs);
  void unfold();

  // A determinant's coefficient is `weight` times its number. Where the determinant is its own mirror image,
  // it is kUnmirroredFactor times more. Some zeros follow the last number.
  const Short* numbers() const { return numbers_.data(); }
  double weight() const { return part_.sector.flip == 0 ? 1 : 1 / kUnmirroredFactor; }

  // Adds the coefficients at some places of a row.
  void add_row(std::uint32_t row, Interval places, double* sums) const;

 private:
  void unfold_product();

  const Space& part_;
  const Space& unfolded_;
  LargeVector<Short> numbers_;
};

// The place in that row of the function that is a single determinant, in a folded sector that has one.
inline std::optional<std::size_t> unmirrored_place(const Space& part, std::size_t row) {
  const auto betas = part.betas(row);
  if (part.sector.flip <= 0 || betas.empty() || betas.back() != row) return std::nullopt;
  return betas.size() - 1;
}

}  // namespace sigmaq
