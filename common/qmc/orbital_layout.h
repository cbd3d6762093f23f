#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "common/qmc/trial_function.h"

namespace sigmaq::qmc {

// The basis set by centre, with each exponent once, and without the shells that no occupied orbital uses. A
// function is a row of the coefficients; the functions of a cusp correction are rows like any other.
struct OrbitalLayout {
  struct Term {
    std::uint32_t exponent;  // a place in the centre's
    double coefficient;
    double first;   // times -2 exponent
    double second;  // times 4 exponent²
  };

  struct CentreShell {
    int degree = 0;
    std::uint32_t row = 0;
    double reach_squared = 0;  // beyond it, the shell adds nothing to any orbital
    std::vector<Term> terms;   // by rising exponent
  };

  struct Centre {
    Point position{};
    std::vector<double> exponents;  // rising
    std::vector<CentreShell> shells;
    double charge = 0;
    double cusp_radius = 0;
    std::uint32_t cusp_row = 0;
  };

  std::vector<Centre> centres;
  std::size_t rows = 0;
  std::array<std::size_t, 2> columns{};             // by spin
  std::array<std::vector<double>, 2> coefficients;  // row by row
};

// `orbitals` names the columns of each spin.
OrbitalLayout lay_out_orbitals(const TrialFunction& trial, const std::array<std::vector<int>, 2>& orbitals);

}  // namespace sigmaq::qmc
