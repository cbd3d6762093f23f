#pragma once

#include "common/algebra/small_matrices.h"
#include "common/chemistry/integrals.h"
#include "common/support/large_vector.h"

namespace sigmaq {

// Edmiston-Ruedenberg localisation, which needs only the integrals: it maximises Σ (ii|ii). It works with
// rough Cholesky factors of the repulsion, so that a sweep over m orbitals costs m⁴ and not m⁵.
class Localiser {
 public:
  explicit Localiser(const Integrals& integrals);

  // The repulsion among some orbitals, which are the columns of a matrix.
  class Repulsion {
   public:
    double operator()(int p, int q, int r, int s) const { return factors(p, q).dot(factors(r, s)); }

   private:
    friend class Localiser;

    static Eigen::Index pair(int p, int q) {
      return std::max(p, q) * (std::max(p, q) + 1) / 2 + std::min(p, q);
    }
    Eigen::Map<const Eigen::VectorXd> factors(int p, int q) const {
      return {values_.data() + pair(p, q) * rank_, rank_};
    }
    Eigen::Map<Eigen::VectorXd> factors(int p, int q) { return {values_.data() + pair(p, q) * rank_, rank_}; }
    void turn(int i, int j, double angle);

    int orbitals_ = 0;
    Eigen::Index rank_ = 0;
    Vector values_;
  };
  Repulsion repulsion_among(const Matrix& orbitals) const;

  // Σ (ii|ii) over the columns.
  double self_repulsion(const Matrix& orbitals) const;

  // Orbitals that span the same space as the columns.
  Matrix localised(Matrix orbitals) const;

 private:
  int orbitals_;
  std::vector<std::array<int, 2>> pairs_;  // those that repel themselves at all: few, on a lattice
  std::vector<Vector> factors_;            // each over those pairs
};

}  // namespace sigmaq
