#include "master/selection/evidence.h"

#include <algorithm>

namespace sigmaq {
namespace {

void keep_lower(std::vector<double>& by_state, std::vector<double> offered) {
  std::ranges::sort(offered);
  by_state.resize(std::max(by_state.size(), offered.size()), HUGE_VAL);
  for (std::size_t k = 0; k < offered.size(); ++k) by_state[k] = std::min(by_state[k], offered[k]);
}

}  // namespace

void Evidence::add_start(std::vector<double> energies, std::vector<double> likely) {
  keep_lower(other_starts, std::move(energies));
  keep_lower(likely_bounds, std::move(likely));
}

UpperBound Evidence::bound_on(std::size_t state) const {
  UpperBound lowest;
  const auto offer = [&](double energy, std::string_view source) {
    if (energy < lowest.energy) lowest = {energy, source};
  };
  if (state == 0) offer(mean_field, "a mean field");
  if (state == 0) offer(higher_spin, "a mean field of higher spin");
  if (state < other_starts.size()) offer(other_starts[state], "a selection from another start");
  if (state < likely_bounds.size()) lowest.likely = likely_bounds[state];
  return lowest;
}

}  // namespace sigmaq
