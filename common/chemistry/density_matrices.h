#pragma once

#include <array>
#include <vector>

#include "common/chemistry/active_space.h"

namespace sigmaq {

enum SpinPair { kAlphaAlpha, kAlphaBeta, kBetaBeta };

// Reduced density matrices between a bra and a ket: dense, row-major, and in PySCF's conventions.
struct DensityMatrices {
  int orbitals = 0;
  double overlap = 0;  // <bra|ket>
  // By spin: [p, q] = <bra| q† p |ket>.
  std::array<std::vector<double>, 2> one_body;
  // By SpinPair: [p, q, r, s] = <bra| p† r† s q |ket>, where p and q have the first spin. Empty at order 1.
  std::array<std::vector<double>, 3> two_body;

  int order() const { return two_body[kAlphaBeta].empty() ? 1 : 2; }

  std::vector<double> one_body_total() const;
  std::vector<double> two_body_total() const;

  // Adds weight × `other`. Matrices that are still empty count as zero.
  void add(const DensityMatrices& other, double weight = 1);
};

// <bra|H|ket>, the core energy included, from matrices of order 2.
double energy_of(const DensityMatrices& matrices, const Integrals& integrals);

// The same over all orbitals, from matrices over the active ones.
DensityMatrices expand(const DensityMatrices& matrices, const ActiveSpace& active);

}  // namespace sigmaq
