#pragma once

#include <functional>
#include <optional>

#include "common/chemistry/wave_function.h"

namespace sigmaq {

// A wave function that is never whole in memory. It can be read any number of times.
struct StatesInParts {
  using Visit = std::function<void(const DeterminantList&, std::span<const double> coefficients)>;

  int orbitals = 0;
  std::size_t determinants = 0;
  std::vector<double> energies;
  // Visits all determinants in order, some at a time, with the coefficients of that state or with none.
  std::function<void(std::optional<std::size_t> state, const Visit&)> read;
};

}  // namespace sigmaq
