#pragma once

#include <memory>
#include <span>

#include "common/simd/rounding.h"
#include "common/support/large_vector.h"
#include "common/support/scratch_file.h"
#include "common/vectors/vector_algebra.h"

namespace sigmaq {

// A vector in 8 bits a number, or in doubles. Those lie in memory or in a scratch file. Threads may read or
// write different parts at once.
class StoredVector : public LongVector {
 public:
  // With room for numbers that are still to be written.
  static std::shared_ptr<StoredVector> exact(std::size_t size, const ScratchFolder& scratch);
  static std::shared_ptr<StoredVector> rounded(std::size_t size);

  static std::shared_ptr<StoredVector> holding(Vector values, const ScratchFolder& scratch);

  static const StoredVector& of(const VectorHandle& handle) {
    return dynamic_cast<const StoredVector&>(*handle);
  }

  // Moves the numbers out of a vector that no one else holds, so that they can be overwritten.
  static std::shared_ptr<StoredVector> take_over(VectorHandle& handle);

  std::size_t size() const { return size_; }
  bool is_rounded() const { return !runs_.empty(); }
  bool is_on_disk() const { return file_ != nullptr; }
  std::span<const RoundedRun> runs() const { return runs_; }

  double operator[](std::size_t row) const;

  // The numbers from `first`, a multiple of kRoundedRun: in place, or copied to `spare`, whose size says how
  // many.
  const double* read(std::size_t first, std::span<double> spare) const;

  // Where the numbers from `first` can be written: in place, or in `spare`. Pass them to `commit` afterwards,
  // which returns whether they were kept without loss.
  double* place_for(std::size_t first, double* spare) { return values_.empty() ? spare : &values_[first]; }
  bool commit(std::size_t first, std::span<const double> values);

 private:
  std::size_t size_ = 0;
  LargeVector<RoundedRun> runs_;
  Vector values_;
  std::shared_ptr<const ScratchFile> file_;
};

}  // namespace sigmaq
