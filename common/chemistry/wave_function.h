#pragma once

#include <vector>

#include "common/chemistry/strings.h"

namespace sigmaq {

// States over one list of distinct determinants.
struct WaveFunction {
  struct State {
    double energy = 0;                 // total, in hartree; NaN where a file gives none
    std::vector<double> coefficients;  // one a determinant
  };

  DeterminantList determinants;
  std::vector<State> states;  // none for a bare list
};

}  // namespace sigmaq
