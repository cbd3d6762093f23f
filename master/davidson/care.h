#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "master/davidson/search_state.h"

namespace sigmaq {

// How hard to look for roots that the models rank too high.
struct Care {
  // A model's root is followed if it lies within `drops` × (the most that any root has fallen below its
  // model's value) + `margin` of the last wanted root.
  double drops;
  double margin;
  std::size_t guards;  // in each block, beyond its wanted roots
  // A guard is settled once it lies this many residuals above the last wanted root. Lower states then make up
  // less than 1 / (1 + residuals²) of it.
  double residuals;
};

// Small matrices can afford more.
inline Care care_for(std::size_t roots, double largest_block) {
  if (largest_block <= 20000) return {3, 0.1, 2 + roots / 6, 6};
  return {2, 0.03, 1 + roots / 12, 2};
}

// What the roots so far say about the models.
struct Outlook {
  Care care;
  double window;        // how far below its model's value a root may still fall
  double model_weight;  // of the lowest root

  // A guard stands for the lowest state left only if the models rank states well. Where little of a root lies
  // in its model, as on a lattice, a lower state can surface late, and guards must converge much further.
  bool is_settled(const BlockState& state, std::size_t root, double threshold) const {
    const double trust = std::max(1e-2, std::pow(std::min(model_weight, state.model_weights[root]), 2));
    return state.values[root] - care.residuals / trust * state.residuals[root] > threshold;
  }
};

}  // namespace sigmaq
