#include "master/davidson/search_sizes.h"

#include <algorithm>
#include <cmath>

#include "common/simd/rounding.h"

namespace sigmaq {
namespace {

// The least basis holds a root, its last step and its correction.
constexpr std::size_t kLeastVectorsOfARoot = 3;

// The bytes of a number: in full, rounded with its share of a scale, and in a preconditioner's diagonal.
constexpr double kExactBytes = 8;
constexpr double kRoundedBytes = 1.1;
constexpr double kDiagonalBytes = 4;

// The models and the projected problem, with what their diagonalisation and each thread's passes need.
double bytes_of_small_matrices(std::size_t models, double model_rows, double longest_basis, int threads) {
  constexpr double kProjectedMatrices = 12;
  constexpr double kRowsOfAPass = 3 * 1024;  // for the basis, its images and the results
  return kExactBytes *
         (double(models) * model_rows * model_rows + kProjectedMatrices * longest_basis * longest_basis +
          threads * kRowsOfAPass * longest_basis);
}

}  // namespace

// A model is solved densely, in a time that grows as its cube; this keeps that below the time of a product.
std::size_t model_size(double sector_size, std::size_t roots) {
  constexpr double kLargest = 500;
  constexpr std::size_t kSmallest = 32;
  // With so many roots in a sector of this few functions for each, to solve it densely is quicker than
  // Davidson.
  constexpr std::size_t kManyRoots = 100;
  constexpr double kDenseForARoot = 10;
  if (roots >= kManyRoots && sector_size <= kDenseForARoot * double(roots))
    return std::max(std::size_t(sector_size), kLeastVectorsOfARoot * roots);
  return std::max(kLeastVectorsOfARoot * roots + kSmallest,
                  std::size_t(std::min(kLargest, 2 * std::cbrt(sector_size))));
}

int layers_for(double tolerance) {
  constexpr double kAllowedOverOneStep = 45;  // of the last layer, in the largest coefficient's run
  return std::clamp(int(std::ceil(std::log2(kAllowedOverOneStep / tolerance) / 8)), 2, kExactLayers);
}

// More vectors save some iterations, but in a large sector the passes over them cost more than that.
std::size_t basis_limit(std::size_t roots, bool is_memory_tight, double sector_size) {
  constexpr double kLargeSector = 8e6;
  if (is_memory_tight) return kLeastVectorsOfARoot * roots;
  if (sector_size > kLargeSector) return kLeastVectorsOfARoot * std::max<std::size_t>(roots, 2);
  return (kLeastVectorsOfARoot + 1) * (roots + 1);
}

SearchMemory search_memory(std::size_t roots, bool is_memory_tight, std::size_t sectors,
                           double largest_sector, int threads) {
  // Spin partners can take a model this far past the size that was asked for.
  constexpr double kModelOvershoot = 1.3;
  const auto basis_for = [&](std::size_t count) {
    return std::min(largest_sector, double(basis_limit(count, is_memory_tight, largest_sector)));
  };
  // Each wanted root may be in a sector of its own, and one more sector is probed. Each has a guard state.
  const std::size_t open = std::min(sectors, roots + 1);
  const std::size_t followed = most_followed(roots) + open;
  const double vectors = basis_for((followed + open - 1) / open) * double(open);
  // Restarts leave two vectors a root in full precision, and a third of the spare ones. Others are rounded.
  const double spare = std::max(0.0, vectors - double(kLeastVectorsOfARoot * followed));
  const double exact = std::min(vectors, 2 * double(followed) + spare / 3);
  const double corrections = double(followed + roots + 1);
  const double for_a_row =
      kRoundedBytes * (vectors - exact) + kExactBytes * corrections + kDiagonalBytes * double(open);
  const double model_rows =
      std::min(largest_sector, kModelOvershoot * double(model_size(largest_sector, roots)));
  const double matrices =
      bytes_of_small_matrices(sectors + open + threads, model_rows, basis_for(roots + 1), threads);
  return {kExactBytes * (vectors + exact) * largest_sector, for_a_row * largest_sector + matrices, matrices};
}

}  // namespace sigmaq
