#pragma once

#include <random>
#include <vector>

#include "common/qmc/trial_function.h"

namespace sigmaq::qmc {

// Points around the nuclei, among which the electrons of one spin start.
struct Sites {
  std::size_t electrons = 0;
  std::vector<Point> points;
  std::vector<double> orbitals;  // point by point, times the root of the volume that the point stands for
};

// Throws InputError if the orbitals are linearly dependent.
Sites scatter_sites(const TrialFunction& trial, const std::vector<int>& occupied);

// Appends the electrons' coordinates, drawn from about the square of the orbitals' determinant. So each core
// and each fragment starts with its own electrons, and the determinant is far from singular.
void place_electrons(const Sites& sites, std::mt19937_64& random, std::vector<double>& coordinates);

}  // namespace sigmaq::qmc
