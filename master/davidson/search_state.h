#pragma once

#include <cstdint>
#include <vector>

#include "master/davidson/long_vector.h"

namespace sigmaq {

// A basis, its products, and the small matrices, stored by columns. The basis is whatever was multiplied,
// rounded or not, so it is only nearly orthonormal.
struct Subspace {
  std::vector<LongVector> basis;
  std::vector<LongVector> images;
  std::vector<double> projected;  // basisᵀ H basis
  std::vector<double> overlap;
  std::vector<double> previous;  // the Ritz vectors of the step before, in this basis
};

// All that a search has learnt about one operator.
struct BlockState {
  Subspace subspace;                  // empty before the first step, and once the block is ruled out
  std::vector<double> values;         // of the roots that are followed
  std::vector<double> residuals;      // their norms
  std::vector<double> model_weights;  // the share of each root that lies on the model's rows
  double reference_weight = 0;        // of the lowest root, on the heaviest reference row
  std::vector<double> floors;         // how low the roots could get by themselves when the last scout left
  std::uint32_t scouts = 0;
  std::uint32_t steps = 0;
};

struct SearchState {
  std::vector<BlockState> blocks;
  std::uint64_t iterations = 0;
  std::uint64_t products = 0;
};

}  // namespace sigmaq
