#pragma once

#include <array>
#include <vector>

#include "common/qmc/trial_function.h"

namespace sigmaq::qmc {

constexpr int kCuspFunctions = 7;

// Within `radius` of a bare nucleus of charge Z, an orbital's s functions on that nucleus give way to
//   exp(-Zr/2) Σ coefficient_k (r / radius)^k.
// The whole orbital then has the right cusp, and value and slope stay continuous. The correction is linear in
// the orbitals, so it commutes with their rotations.
struct Cusp {
  int nucleus = 0;
  double radius = 0;
  std::vector<std::array<double, kCuspFunctions>> coefficients;  // by orbital
};

// One for each bare nucleus, or none if the trial function asks for none.
std::vector<Cusp> fit_cusps(const TrialFunction& trial);

}  // namespace sigmaq::qmc
