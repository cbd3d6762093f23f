#include "common/chemistry/slater_condon.h"

#include "common/chemistry/folding.h"
#include "common/support/parallel.h"

namespace sigmaq {
namespace {

// The bra is sign × a†_to[0] a_from[0] a†_to[1] a_from[1] applied to the ket.
struct Excitation {
  int degree = 0;
  std::array<int, 2> from{};
  std::array<int, 2> to{};
  double sign = 1;
};

// The strings must lie within two excitations.
Excitation excitation_between(String bra, String ket) {
  Excitation excitation;
  int entered = 0;
  int swaps = 0;
  for (std::size_t w = 0; w < bra.size(); ++w)
    for (Word rest = bra[w] ^ ket[w]; rest != 0; rest &= rest - 1) {
      const int orbital = int(64 * w) + std::countr_zero(rest);
      const bool leaves = occupies(ket, orbital);
      (leaves ? excitation.from[excitation.degree++] : excitation.to[entered++]) = orbital;
      swaps += electrons_below(leaves ? ket : bra, orbital);
    }
  if (swaps % 2 != 0) excitation.sign = -1;
  return excitation;
}

std::vector<double> coulomb_matrix(const TwoBodyIntegrals& block, int orbitals, bool less_exchange) {
  std::vector<double> matrix;
  for (int p = 0; p < orbitals; ++p)
    for (int r = 0; r < orbitals; ++r)
      matrix.push_back(block(p, p, r, r) - (less_exchange ? block(p, r, r, p) : 0));
  return matrix;
}

}  // namespace

double same_spin_element(const Integrals& integrals, Spin spin, String bra, String ket) {
  if (excitation_degree(bra, ket) > 2) return 0;
  const TwoBodyIntegrals& g = *integrals.same_spin[spin];
  const Excitation e = excitation_between(bra, ket);
  if (e.degree == 2)
    return e.sign * (g(e.to[0], e.from[0], e.to[1], e.from[1]) - g(e.to[0], e.from[1], e.to[1], e.from[0]));
  const auto in_field = [&](int p, int q, double share) {
    double sum = 0;
    for_each_orbital(ket, [&](int r) { sum += g(p, q, r, r) - g(p, r, r, q); });
    return integrals.h(spin, p, q) + share * sum;
  };
  if (e.degree == 1) return e.sign * in_field(e.to[0], e.from[0], 1);
  double energy = 0;
  for_each_orbital(ket, [&](int p) { energy += in_field(p, p, 0.5); });
  return energy;
}

double matrix_element(const Integrals& integrals, String bra_alpha, String bra_beta, String ket_alpha,
                      String ket_beta) {
  if (excitation_degree(bra_alpha, ket_alpha) + excitation_degree(bra_beta, ket_beta) > 2) return 0;
  const Excitation a = excitation_between(bra_alpha, ket_alpha);
  const Excitation b = excitation_between(bra_beta, ket_beta);
  double sum = 0;
  if (b.degree == 0) sum += same_spin_element(integrals, kAlpha, bra_alpha, ket_alpha);
  if (a.degree == 0) sum += same_spin_element(integrals, kBeta, bra_beta, ket_beta);
  const auto for_each_move = [](const Excitation& e, String ket, auto visit) {
    if (e.degree == 1) visit(e.to[0], e.from[0]);
    if (e.degree == 0) for_each_orbital(ket, [&](int p) { visit(p, p); });
  };
  for_each_move(a, ket_alpha, [&](int p, int q) {
    for_each_move(b, ket_beta,
                  [&](int r, int s) { sum += a.sign * b.sign * (*integrals.opposite_spin)(p, q, r, s); });
  });
  return sum;
}

double matrix_element(const Integrals& integrals, const Space& part, Determinant bra, Determinant ket) {
  const auto with = [&](std::uint32_t alpha, std::uint32_t beta) {
    return matrix_element(integrals, part.string(kAlpha, bra.alpha), part.string(kBeta, bra.beta),
                          part.string(kAlpha, alpha), part.string(kBeta, beta));
  };
  double sum = with(ket.alpha, ket.beta);
  if (part.sector.flip != 0 && ket.alpha != ket.beta) sum += part.sector.flip * with(ket.beta, ket.alpha);
  return sum * weight_in_sector(part, ket) / weight_in_sector(part, bra);
}

Diagonal::Diagonal(const Integrals& integrals, const Space& space)
    : orbitals_(integrals.orbitals), coulomb_(coulomb_matrix(*integrals.opposite_spin, orbitals_, false)) {
  parallel_for(2, [&](std::size_t s) {
    const auto spin = Spin(s);
    const std::vector<double> pairs = coulomb_matrix(*integrals.same_spin[spin], orbitals_, true);
    std::vector<std::uint16_t> occupied;
    std::vector<double> energies(space.strings[spin]->size());
    for (std::uint32_t id = 0; id < energies.size(); ++id) {
      const std::size_t first = occupied.size();
      double energy = 0;
      for_each_orbital(space.string(spin, id), [&](int p) {
        double field = integrals.h(spin, p, p);
        for (std::size_t i = first; i < occupied.size(); ++i) field += pairs[p * orbitals_ + occupied[i]];
        energy += field;
        occupied.push_back(std::uint16_t(p));
      });
      energies[id] = energy;
    }
    energy_[spin] = std::move(energies);
    if (spin == kBeta) beta_orbitals_ = std::move(occupied);
  });
}

void Diagonal::fill_row(const Space& part, std::uint32_t row, Interval places, double* values) const {
  std::array<double, kMostOrbitals> field;
  std::fill_n(field.begin(), orbitals_, 0.0);
  for_each_orbital(part.string(kAlpha, row), [&](int p) {
#pragma omp simd
    for (int r = 0; r < orbitals_; ++r) field[r] += coulomb_[p * orbitals_ + r];
  });
  const std::size_t electrons = part.electrons(kBeta);
  for (const std::uint32_t beta : part.betas(row).subspan(places.first, places.size())) {
    double sum = energy_[kAlpha][row] + energy_[kBeta][beta];
    for (std::size_t i = 0; i < electrons; ++i) sum += field[beta_orbitals_[beta * electrons + i]];
    *values++ = sum;
  }
}

Vector Diagonal::of(const Space& part, Interval functions) const {
  Vector diagonal(functions.size());
  for_each_row_of(part, functions, [&](std::uint32_t row, Interval places) {
    fill_row(part, row, places, &diagonal[part.row_start[row] + places.first - functions.first]);
  });
  return diagonal;
}

}  // namespace sigmaq
