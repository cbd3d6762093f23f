#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "common/qmc/trial_function.h"

namespace sigmaq::qmc {

inline double distance(const Point& a, const Point& b) {
  return std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]);
}

// The powers of x, y and z in a shell's function.
constexpr std::array<int, 3> powers_of(int degree, int function) {
  int rest = 0;
  while (function > rest) function -= ++rest;
  return {degree - rest, rest - function, function};
}

// The real solid harmonic √(4π / (2l + 1)) r^l Y_lm over the functions of a shell of degree l. Positive m are
// cosines, and there is no Condon–Shortley phase.
std::vector<double> solid_harmonic(int l, int m);

// The overlaps of the shells' functions, row by row.
std::vector<double> overlap_matrix(std::span<const Nucleus> nuclei, std::span<const Shell> shells);

// Σ coefficient · exp(-exponent r²), with its first two derivatives.
std::array<double, 3> radial_part(const Shell& shell, double r);

// All orbitals at one point, plainly and with no cusp correction.
std::vector<double> orbital_values(const TrialFunction& trial, const Point& point);

}  // namespace sigmaq::qmc
