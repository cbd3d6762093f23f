#pragma once

#include "common/algebra/small_matrices.h"
#include "common/chemistry/slater_condon.h"
#include "common/chemistry/system.h"
#include "common/chemistry/wave_function.h"
#include "tests/chemistry/random_problems.h"

namespace sigmaq::samples {

// Half filled, with a hopping of 1.
inline System hubbard_chain(int sites, double repulsion) {
  Matrix hopping = Matrix::Zero(sites, sites);
  hopping.diagonal(1).setConstant(-1);
  hopping.diagonal(-1).setConstant(-1);
  std::vector<TwoBodyEntry> on_site;
  on_site.reserve(sites);
  for (std::uint16_t p = 0; p < std::uint16_t(sites); ++p) on_site.push_back({p, p, p, p, repulsion});
  return {Integrals::restricted(sites, 0, as_rotation(hopping), {sites, {}, on_site}),
          {sites / 2, sites / 2},
          std::vector<int>(sites),
          {}};
}

inline Matrix random_orthogonal(Generator& random, int size) {
  const Matrix noise = Matrix::NullaryExpr(size, size, [&] { return random.number(); });
  return eigenpairs_of(noise + noise.transpose()).vectors;
}

// By the Slater-Condon rules, for a first state of length 1.
inline double expectation(const Integrals& integrals, const WaveFunction& state) {
  const auto& [alpha, beta] = state.determinants;
  const std::vector<double>& x = state.states[0].coefficients;
  double energy = integrals.core;
  for (std::size_t i = 0; i < x.size(); ++i)
    for (std::size_t j = 0; j < x.size(); ++j)
      energy += x[i] * x[j] * matrix_element(integrals, alpha[i], beta[i], alpha[j], beta[j]);
  return energy;
}

}  // namespace sigmaq::samples
