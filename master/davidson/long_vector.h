#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>

#include "common/simd/rounding.h"
#include "common/support/bytes.h"
#include "common/support/large_vector.h"

namespace sigmaq {

// Where basis vectors go when memory is short; empty to keep them in memory.
using ScratchFolder = std::optional<std::filesystem::path>;

// Rounds to 8 bits a number, with one scale for each run.
void round_in_place(Vector& values);

// A vector of the basis or its image. It is kept in 8 bits a number if that loses nothing, and otherwise in
// memory or in a file that has no name, and so vanishes with the process.
class LongVector {
 public:
  LongVector(Vector values, const ScratchFolder& scratch);

  // With room for any values, which are still to be written.
  static LongVector blank(std::size_t size, const ScratchFolder& scratch);

  std::size_t size() const { return size_; }
  bool is_rounded() const { return !runs_.empty(); }

  // The values from `first`, a multiple of kRoundedRun: in place, or copied to `spare`, whose size says how
  // many.
  const double* read(std::size_t first, std::span<double> spare) const;
  Vector to_vector() const;
  const Hash& hash() const;

  // Not for a rounded vector. Call begin_writing first; threads may then write different parts at once.
  void begin_writing() { hash_.reset(); }
  void write(std::size_t first, std::span<const double> values);

 private:
  class File;

  LongVector() = default;

  std::size_t size_ = 0;
  LargeVector<RoundedRun> runs_;
  Vector values_;
  std::shared_ptr<const File> file_;
  mutable std::optional<Hash> hash_;
};

}  // namespace sigmaq
