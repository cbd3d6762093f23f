#pragma once

#include <algorithm>
#include <vector>

#include "common/chemistry/orbital_origin.h"

namespace sigmaq {

// States over one list of distinct determinants.
struct WaveFunction {
  struct State {
    double energy = 0;                 // total, in hartree; NaN where a file gives none
    std::vector<double> coefficients;  // one a determinant

    static auto fields(auto& m) { return std::tie(m.energy, m.coefficients); }
  };

  DeterminantList determinants;
  std::vector<State> states;  // none for a bare list
  OrbitalOrigin origin{};

  static auto fields(auto& m) { return std::tie(m.origin, m.determinants, m.states); }

  // Whether the sizes of its parts fit each other, as they must be checked to after reading.
  bool is_consistent() const {
    const int orbitals = determinants.alpha.orbitals();
    const auto fits = [&](const State& state) { return state.coefficients.size() == determinants.size(); };
    return determinants.alpha.is_consistent() && determinants.beta.is_consistent() &&
           determinants.beta.orbitals() == orbitals && determinants.beta.size() == determinants.size() &&
           std::ranges::all_of(states, fits) && origin.is_consistent(orbitals);
  }
};

}  // namespace sigmaq
