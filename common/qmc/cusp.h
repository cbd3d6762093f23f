#pragma once

#include <array>
#include <vector>

#include "common/qmc/trial_function.h"

namespace sigmaq::qmc {

// Within `radius` of a bare nucleus of charge Z, an orbital's s functions on that nucleus give way to
//   c0 exp(-Zr) + c1 exp(-Zr) (r² + Zr³/3) + c2.
// The first two terms solve the Coulomb problem near r = 0 for any energy, and c2 cancels what other
// functions add at the nucleus. Value and slope stay continuous. The correction is linear in the orbitals, so
// it commutes with their rotations.
struct Cusp {
  int nucleus = 0;
  double radius = 0;
  std::vector<std::array<double, 3>> coefficients;  // by orbital
};

// One for each bare nucleus, or none if the trial function asks for none.
std::vector<Cusp> fit_cusps(const TrialFunction& trial);

}  // namespace sigmaq::qmc
