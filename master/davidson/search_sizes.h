#pragma once

#include <cstddef>

// How many rows, vectors and bytes a search for the lowest roots takes.
namespace sigmaq {

std::size_t model_size(double sector_size, std::size_t roots);

// So many layers of 8 bits leave a vector's residual well within the tolerance.
int layers_for(double tolerance);

// The most vectors in the basis of a sector that follows so many roots.
std::size_t basis_limit(std::size_t roots, bool is_memory_tight, double sector_size);

// A sector that follows more roots than this gets no further guard state while it converges.
constexpr std::size_t most_followed(std::size_t roots) { return roots + roots / 2; }

// An upper estimate of the bytes that a search holds at once.
struct SearchMemory {
  double basis;  // may go to disk
  double other;
  double matrices;  // the part of `other` that is not in long vectors
};

SearchMemory search_memory(std::size_t roots, bool is_memory_tight, std::size_t sectors,
                           double largest_sector, int threads);

}  // namespace sigmaq
