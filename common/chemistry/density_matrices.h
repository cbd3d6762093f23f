#pragma once

#include <array>
#include <span>
#include <vector>

#include "common/chemistry/active_space.h"

namespace sigmaq {

enum SpinPair { kAlphaAlpha, kAlphaBeta, kBetaBeta };
using SpinsOfPair = std::array<Spin, 2>;
constexpr std::array<SpinsOfPair, 3> kSpinsOfPair{{{kAlpha, kAlpha}, {kAlpha, kBeta}, {kBeta, kBeta}}};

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

  // Adds the two-particle elements with first index p to [q, r, s]. The spins may be in either order.
  void add_slab(SpinsOfPair spins, std::size_t p, std::span<double> slab) const;

  // Adds weight × `other`. Matrices that are still empty count as zero.
  void add(const DensityMatrices& other, double weight = 1);
};

// Matrices over all orbitals, from those over the active ones.
DensityMatrices expand(const DensityMatrices& matrices, const ActiveSpace& active);

}  // namespace sigmaq
