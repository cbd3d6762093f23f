#pragma once

#include <span>
#include <vector>

#include "common/chemistry/integrals.h"
#include "common/chemistry/space.h"

namespace sigmaq {

// Matrix elements of H, less the core energy, one at a time by the Slater-Condon rules.

// Half the number of orbitals in which two strings differ.
inline int excitation_degree(String a, String b) {
  int differences = 0;
  for (std::size_t w = 0; w < a.size(); ++w) differences += bits_in(a[w] ^ b[w]);
  return differences / 2;
}

// The part of H that acts on the electrons of one spin alone.
double same_spin_element(const Integrals& integrals, Spin spin, String bra, String ket);

double matrix_element(const Integrals& integrals, String bra_alpha, String bra_beta, String ket_alpha,
                      String ket_beta);

// Between the functions of a sector, which may be folded.
double matrix_element(const Integrals& integrals, const Space& part, Determinant bra, Determinant ket);

// The diagonal of H over determinants; that of a folded function is taken as its determinant's.
class Diagonal {
 public:
  Diagonal(const Integrals& integrals, const Space& space);

  void fill_row(const Space& part, std::uint32_t row, Interval places, double* values) const;
  Vector of(const Space& part, Interval functions) const;

 private:
  int orbitals_;
  std::array<std::vector<double>, 2> energy_;  // by spin and string
  std::vector<std::uint16_t> beta_orbitals_;   // by string
  std::vector<double> coulomb_;                // (pp|rr) between the spins
};

}  // namespace sigmaq
