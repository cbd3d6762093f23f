#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace sigmaq {

// How hard to look for roots that the models rank too high. It follows from the roots found so far.
struct Care {
  // The matrix is so small that this costs next to nothing, or it may fall into pieces that no model touches.
  // Scouts then go without rivals too, and start on every row.
  bool is_thorough = false;
  double drop = 0;              // the most that a root has fallen below its model's value
  double model_weight = 1;      // the share of the lowest root that lies in its model
  double reference_weight = 1;  // and on the heaviest of that model's reference rows

  // How far below its model's value a root may still fall. A model flatters states that need no reference
  // row, such as those of high spin, so their small drop says little about the others.
  double window() const {
    return (is_thorough ? 3 : 2) * drop + (reference_weight > 0.5 && !is_thorough ? 0.05 : 0.25);
  }

  // An unwanted root is settled once it lies this many residuals above the last wanted one: a lower state
  // then has an amplitude in it of less than the inverse. A scout starts with about 1 / √rivals of each
  // rival. Where little of a root lies in its model, as on a lattice, it may start with far less.
  double residuals_to_settle(std::size_t rivals, double own_model_weight) const {
    const double trust = std::max(0.1, std::min(model_weight, own_model_weight));
    return (is_thorough ? 10 : 4) * std::sqrt(double(std::max<std::size_t>(rivals, 1))) / trust;
  }
};

}  // namespace sigmaq
