#include "master/selection/evidence.h"

#include <algorithm>

namespace sigmaq {

void Evidence::add_start(const std::vector<double>& energies) {
  other_starts.resize(std::max(other_starts.size(), energies.size()), HUGE_VAL);
  for (std::size_t k = 0; k < energies.size(); ++k) other_starts[k] = std::min(other_starts[k], energies[k]);
}

UpperBound Evidence::bound_on(std::size_t state) const {
  UpperBound lowest;
  const auto offer = [&](double energy, std::string_view source) {
    if (energy < lowest.energy) lowest = {energy, source};
  };
  if (state == 0) offer(mean_field, "a mean field");
  if (state == 0) offer(higher_spin, "a mean field of higher spin");
  if (state < other_starts.size()) offer(other_starts[state], "a selection from another start");
  return lowest;
}

}  // namespace sigmaq
