#pragma once

#include <span>
#include <vector>

#include "common/support/large_vector.h"
#include "common/support/scratch_file.h"

namespace sigmaq {

// A long vector whose terms come in any order. They are sorted into windows on disk, so the memory goes as
// the square root of its size.
class ScatteredSums {
 public:
  ScatteredSums(std::size_t size, const ScratchFolder& folder);

  void add(std::size_t place, double value);

  // Once all terms are in. It is quickest in rising order.
  void read(std::size_t first, std::span<double> values);

 private:
  struct Entry {
    std::uint64_t place;
    double value;
  };

  struct Window {
    std::vector<Entry> waiting;
    std::vector<std::uint64_t> blocks;  // where they lie in the file
  };

  void open(std::size_t window);

  ScratchFile file_;
  std::uint64_t end_ = 0;
  std::size_t width_;
  std::vector<Window> windows_;
  std::size_t opened_ = SIZE_MAX;
  Vector sums_;
};

}  // namespace sigmaq
