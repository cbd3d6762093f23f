#pragma once

#include <cmath>
#include <string_view>
#include <tuple>
#include <vector>

namespace sigmaq {

// An energy that an exact state cannot exceed. PT2 converges as smoothly to a wrong state as to the right
// one, and only these show the difference.
struct UpperBound {
  double energy = HUGE_VAL;
  std::string_view source{};  // such as "a mean field"
  double likely = HUGE_VAL;   // see Evidence::likely_bounds
};

// The bounds for the states of one group.
struct Evidence {
  double mean_field = HUGE_VAL;        // for the lowest state
  double higher_spin = HUGE_VAL;       // likewise, of a mean field with a higher M_s
  std::vector<double> other_starts{};  // by state: the lowest variational energy of any trial

  // The same with half of the trial's renormalised PT2. That is not proven to be a bound, so it refutes
  // nothing, and only widens an uncertainty.
  std::vector<double> likely_bounds{};

  static auto fields(auto& m) {
    return std::tie(m.mean_field, m.higher_spin, m.other_starts, m.likely_bounds);
  }

  // Each has a number for every state of a trial, in any order.
  void add_start(std::vector<double> energies, std::vector<double> likely);
  UpperBound bound_on(std::size_t state) const;
};

}  // namespace sigmaq
