// The formulas are those of Helgaker, Jørgensen and Olsen, Molecular Electronic-Structure Theory,
// section 10.8. Integrals g and densities Γ are taken one first index at a time, so that no array has four
// indices.
#include "master/orbitals/derivatives.h"

#include "common/support/parallel.h"
#include "master/orbitals/mean_field.h"

namespace sigmaq {
namespace {

// The elements with one first index.
class Slab {
 public:
  explicit Slab(Eigen::Index orbitals) : n_(orbitals), values_(orbitals * orbitals * orbitals, 0.0) {}

  std::span<double> values() { return values_; }
  double& operator()(Eigen::Index q, Eigen::Index r, Eigen::Index s) {
    return values_[(q * n_ + r) * n_ + s];
  }
  // Element (s, r) is that of the indices q, r, s.
  Eigen::Map<const Matrix> block(Eigen::Index q) const { return {&values_[q * n_ * n_], n_, n_}; }

 private:
  Eigen::Index n_;
  Vector values_;
};

}  // namespace

OrbitalDerivatives orbital_derivatives(const Integrals& integrals, const PackedDensities& densities) {
  const int n = integrals.orbitals;
  const TwoBodyIntegrals& repulsion = *integrals.opposite_spin;
  // The elements of one orbital p with itself: column p has those of pprs, prps and prsp, each over all r and
  // s.
  const Eigen::Index square = Eigen::Index(n) * n;
  Vector storage(2 * (3 * square * n));
  Eigen::Map<Matrix> own_integrals(storage.data(), 3 * square, n);
  Eigen::Map<Matrix> own_densities(storage.data() + own_integrals.size(), 3 * square, n);
  Matrix crossed = Matrix::Zero(n, n);  // Y_pqqp
  std::vector<Matrix> fock_parts(n);
  parallel_for(n, [&](std::size_t first) {
    const int p = int(first);
    Slab g(n);
    Slab d(n);
    for (const Spin one : {kAlpha, kBeta})
      for (const Spin other : {kAlpha, kBeta}) densities.add_slab({one, other}, p, d.values());
    const bool is_reversible = repulsion.permutations().within_pairs;
    for (int q = 0; q < n; ++q)
      for (int r = 0; r < n; ++r)
        for (int s = 0; s <= r; ++s) {
          g(q, r, s) = repulsion(p, q, r, s);
          g(q, s, r) = is_reversible ? g(q, r, s) : repulsion(p, q, s, r);
        }
    fock_parts[p] = Matrix::Zero(n, n);
    for (int q = 0; q < n; ++q) {
      fock_parts[p].noalias() += d.block(q).transpose() * g.block(q);
      crossed(p, q) += d.block(q).cwiseProduct(g.block(q).transpose()).sum();
      for (int r = 0; r < n; ++r)
        for (int s = 0; s < n; ++s) {
          crossed(p, r) += d(q, r, s) * g(s, r, q);
          crossed(p, s) += d(q, r, s) * g(r, q, s);
        }
    }
    for (int r = 0; r < n; ++r)
      for (int s = 0; s < n; ++s) {
        const Eigen::Index first_row = 3 * (Eigen::Index(r) * n + s);
        own_integrals.col(p).segment<3>(first_row) << g(p, r, s), g(r, p, s), g(r, s, p);
        own_densities.col(p).segment<3>(first_row) << d(p, r, s), d(r, p, s), d(r, s, p);
      }
  });

  const Matrix h = one_body_matrix(integrals);
  const Matrix one_body = Eigen::Map<const Matrix>(densities.one_particle.one_body_total().data(), n, n);
  Matrix fock = one_body * h;
  for (const Matrix& more : fock_parts) fock += more;
  const Matrix half = one_body.diagonal() * h.diagonal().transpose() - one_body.cwiseProduct(h) -
                      fock.diagonal().replicate(1, n) + own_densities.transpose() * own_integrals - crossed;
  return {2 * (fock.transpose() - fock), 2 * (half + half.transpose())};
}

}  // namespace sigmaq
