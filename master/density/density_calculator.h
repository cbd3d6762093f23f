#pragma once

#include <span>
#include <vector>

#include "common/chemistry/density_matrices.h"
#include "common/chemistry/space.h"
#include "common/chemistry/wave_function.h"
#include "common/jobs/executor.h"
#include "common/sigma/density_kernel.h"

namespace sigmaq {

// The labels of orbitals that have no symmetry.
inline Symmetry no_symmetry(int orbitals) { return {std::vector<int>(orbitals)}; }

inline Symmetry with_labels(const std::vector<int>& labels) {
  return {.labels = labels, .bits = int(std::bit_width(unsigned(std::ranges::max(labels))))};
}

// Coefficients of the determinants of space.sector_of({label, 0}). For a product of strings with no symmetry,
// that is the row-major matrix [alpha string][beta string], with the strings in rising order of value.
struct StateVector {
  int label = 0;
  std::span<const double> x;
};

// Density matrices whose two-particle part is not yet spread out.
struct PackedDensities {
  DensityMatrices one_particle;
  std::vector<DensityTable> tables;  // they add up; none at order 1

  // See DensityMatrices::add_slab.
  void add_slab(SpinsOfPair spins, std::size_t p, std::span<double> slab) const;

  DensityMatrices dense() const;

  // <bra|H|ket>, the core energy included, at order 2.
  double energy(const Integrals& integrals) const;
};

// Of matrices with one table, between vectors whose norms have that product. Throws std::runtime_error.
void check_sum_rules(const PackedDensities& densities, const Space& space, double scale);

// Density matrices of vectors over one space. Vectors are taken as they are, not normalised.
//
// One-particle matrices cost less than sending a vector would, so they are computed in this process, with no
// copy of it. The first two-particle matrix starts a job on the executor, which must run no other from then
// on. Tables are built at their first use, so one calculator for many vectors is cheaper than one for each.
class DensityCalculator {
 public:
  // `index` is what a solve of that space in this process has left, if any.
  DensityCalculator(Space space, const Workplace& workplace,
                    std::shared_ptr<const ListIndex> index = nullptr);

  const Space& space() const { return *space_; }

  // Order 1 gives only the one-particle matrices, and is far cheaper than order 2. It is also cheaper if bra
  // and ket are equal.
  PackedDensities packed(StateVector bra, StateVector ket, int order);
  DensityMatrices between(StateVector bra, StateVector ket, int order) {
    require_dense_fit(order);
    return packed(bra, ket, order).dense();
  }

  // Throws InputError if dense matrices cannot fit the memory allowed.
  void require_dense_fit(int order) const;

 private:
  DensityMatrices find_one_body(const StatePair& states);
  DensityTable find_two_body(const StatePair& states);

  std::unique_ptr<const Space> space_;  // it stays in place, for the kernel's sake, when this is moved
  Executor& executor_;
  Resources resources_;
  std::unique_ptr<DensityKernel> one_body_kernel_;
  std::shared_ptr<const ListIndex> index_;
  bool has_job_ = false;
};

// The same for the states of a wave function, which is copied. `symmetry` only saves time: states need not
// obey it. A list that is a product of strings, or some labels of one, is treated as such.
class WaveFunctionDensities {
 public:
  WaveFunctionDensities(const WaveFunction& wave_function, const Symmetry& symmetry,
                        const Workplace& workplace, std::shared_ptr<const ListIndex> index = nullptr);

  // Quicker, where a space that holds all of the determinants is at hand.
  WaveFunctionDensities(const WaveFunction& wave_function, Space holder, const Workplace& workplace,
                        std::shared_ptr<const ListIndex> index = nullptr);

  PackedDensities packed(std::size_t bra, std::size_t ket, int order);
  DensityMatrices between(std::size_t bra, std::size_t ket, int order);

  // Σ weights[k] × the matrices of state k. No weights means equal ones that sum to 1.
  DensityMatrices average(int order, std::span<const double> weights = {});

 private:
  struct Part {
    int label;
    Vector x;
  };

  void for_each_term(std::size_t bra, std::size_t ket, int order,
                     const std::function<void(PackedDensities)>& visit);

  DensityCalculator calculator_;
  std::vector<std::vector<Part>> states_;
};

// The same for two states that are matrices [alpha string][beta string].
DensityMatrices densities_of_product(const std::array<StringList, 2>& strings, const Symmetry& symmetry,
                                     const std::vector<double>& bra, const std::vector<double>& ket,
                                     int order, const Workplace& workplace);

// The bytes that two-particle matrices take while they are found and written.
double two_body_density_bytes(int orbitals);

// Throws InputError if matrices of that order over so many orbitals cannot be held in the memory allowed.
void require_density_fit(int orbitals, int order, const Resources& resources);

}  // namespace sigmaq
