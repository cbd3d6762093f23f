#pragma once

#include <map>
#include <numeric>

#include "common/chemistry/density_matrices.h"
#include "common/chemistry/wave_function.h"

namespace sigmaq::samples {

// The plain twin of the density kernels: annihilation operators on lists of spin orbitals.
class PlainDensities {
 public:
  PlainDensities(const WaveFunction& wave_function, std::size_t bra, std::size_t ket)
      : n_(wave_function.determinants.alpha.orbitals()),
        bra_(expansion_of(wave_function, bra)),
        ket_(expansion_of(wave_function, ket)) {}

  DensityMatrices matrices(int order) const {
    const std::size_t n = n_;
    DensityMatrices result{n_, 0, {std::vector<double>(n * n), std::vector<double>(n * n)}, {}};
    for_each_overlap(0, [&](const Orbitals&, const Orbitals&, double value) { result.overlap += value; });
    for_each_overlap(1, [&](const Orbitals& p, const Orbitals& q, double value) {
      result.one_body.at(p[0] / n)[q[0] % n * n + p[0] % n] += value;
    });
    if (order == 1) return result;
    result.two_body.fill(std::vector<double>(n * n * n * n));
    for_each_overlap(2, [&](const Orbitals& pr, const Orbitals& qs, double value) {
      if (pr[0] / n == qs[0] / n && pr[0] / n <= pr[1] / n)
        result.two_body.at(pr[0] / n +
                           pr[1] / n)[((pr[0] % n * n + qs[0] % n) * n + pr[1] % n) * n + qs[1] % n] += value;
    });
    return result;
  }

 private:
  using Orbitals = std::vector<int>;  // beta's come after all of alpha's

  struct Piece {
    Orbitals removed;
    double value;
  };

  using Expansion = std::map<Orbitals, std::vector<Piece>>;  // by what remains

  Expansion expansion_of(const WaveFunction& wave_function, std::size_t state) const {
    Expansion expansion;
    for (std::size_t d = 0; d < wave_function.determinants.size(); ++d) {
      Orbitals occupied = orbitals_of(wave_function.determinants.alpha[d]);
      for (const int p : orbitals_of(wave_function.determinants.beta[d])) occupied.push_back(n_ + p);
      if (const double value = wave_function.states[state].coefficients[d]; value != 0)
        expansion[occupied].push_back({{}, value});
    }
    return expansion;
  }

  static Expansion annihilated(const Expansion& expansion) {
    Expansion result;
    for (const auto& [occupied, pieces] : expansion)
      for (int i = 0; i < std::ssize(occupied); ++i) {
        Orbitals rest = occupied;
        rest.erase(rest.begin() + i);
        std::vector<Piece>& of_rest = result[rest];
        for (Piece piece : pieces) {
          piece.removed.push_back(occupied[i]);
          of_rest.push_back({piece.removed, i % 2 == 0 ? piece.value : -piece.value});
        }
      }
    return result;
  }

  template <class Visit>
  void for_each_overlap(int electrons, const Visit& visit) const {
    Expansion bra = bra_;
    Expansion ket = ket_;
    for (int i = 0; i < electrons; ++i) bra = annihilated(bra), ket = annihilated(ket);
    for (const auto& [rest, pieces] : bra)
      for (const Piece& right : ket[rest])
        for (const Piece& left : pieces) visit(left.removed, right.removed, left.value * right.value);
  }

  int n_;
  Expansion bra_;
  Expansion ket_;
};

// <bra|H|ket>, the core energy included.
inline double energy_of(const DensityMatrices& matrices, const Integrals& integrals) {
  const std::size_t n = matrices.orbitals;
  double energy = 0;
  for (const Spin spin : {kAlpha, kBeta})
    energy = std::inner_product(matrices.one_body[spin].begin(), matrices.one_body[spin].end(),
                                integrals.one_body[spin].begin(), energy);
  for (const SpinPair pair : {kAlphaAlpha, kAlphaBeta, kBetaBeta}) {
    const auto& block =
        pair == kAlphaBeta ? integrals.opposite_spin : integrals.same_spin[kSpinsOfPair[pair][0]];
    double sum = 0;
    block->for_each([&](int p, int q, int r, int s, double value) {
      sum += value * matrices.two_body[pair][((p * n + q) * n + r) * n + s];
    });
    energy += pair == kAlphaBeta ? sum : sum / 2;
  }
  return energy + integrals.core * matrices.overlap;
}

}  // namespace sigmaq::samples
