#pragma once

#include <functional>

#include "common/chemistry/space.h"
#include "common/chemistry/wave_function.h"

namespace sigmaq {

// A wave function that need never be whole in memory. It can be read any number of times.
struct StatesInParts {
  // A part has some of the determinants, and their coefficients in the states that were asked for.
  using Visit = std::function<void(WaveFunction)>;

  int orbitals = 0;
  std::array<int, 2> electrons{};
  std::size_t determinants = 0;
  std::vector<double> energies{};
  // Visits all determinants in order.
  std::function<void(Interval states, const Visit&)> read{};
  OrbitalOrigin origin{};

  // The coefficients of one state, in order.
  void read_state(std::size_t state, const std::function<void(std::span<const double>)>& visit) const {
    read({state, state + 1}, [&](const WaveFunction& part) { visit(part.states.front().coefficients); });
  }
};

constexpr std::size_t kDeterminantsInAPart = std::size_t{1} << 16;

// The wave function must outlive the result.
StatesInParts in_parts(const WaveFunction& wave_function);

}  // namespace sigmaq
