#include "common/formats/spin_orbitals.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <numeric>

namespace sigmaq {
namespace {

// How far the densities of partners may differ, as a share of their repulsion.
constexpr double kUnrestrictedMismatch = 0.2;
constexpr double kRoundingMismatch = 1e-6;

// Two orbitals u and v.
struct OrbitalPair {
  double uu_uu = 0, vv_vv = 0, uu_vv = 0, uv_vu = 0;

  // Spatial orbitals with nearly the same density have exchange, of about a hundredth of their repulsion or
  // more.
  bool differs_in_spin(double mismatch) const {
    constexpr double kNoExchange = 1e-3;
    const double self = (uu_uu + vv_vv) / 2;
    return std::abs(self - uu_vv) < mismatch * self && std::abs(uv_vu) < kNoExchange * self;
  }
};

bool is_exchange(const TwoBodyEntry& e) {
  return e.p != e.q && std::minmax(e.p, e.q) == std::minmax(e.r, e.s) && std::abs(e.value) > kIntegralNoise;
}

// Orbitals on alternate atoms of a ring may lack exchange too, but other orbitals then link them. So they do
// spin orbitals that mix the spins a little.
bool has_partners_as_given(const TwoBodyIntegrals& g, int orbitals, bool may_be_linked) {
  std::vector<int> linked_to(orbitals);
  std::iota(linked_to.begin(), linked_to.end(), 0);
  for (const TwoBodyEntry& e : g.entries()) {
    const int from = linked_to[e.p];
    const int to = linked_to[e.q];
    if (!may_be_linked && from != to && is_exchange(e)) std::ranges::replace(linked_to, from, to);
  }
  std::vector<double> self(orbitals);
  for (int p = 0; p < orbitals; ++p) {
    self[p] = g(p, p, p, p);
    for (int q = 0; q < p; ++q)
      if (linked_to[p] != linked_to[q] &&
          OrbitalPair{self[p], self[q], g(p, p, q, q), g(p, q, q, p)}.differs_in_spin(kUnrestrictedMismatch))
        return true;
  }
  return false;
}

// Orbitals may mix the spins. The potential of a density does not act on spin, though, so its two highest
// eigenvectors are one spatial orbital with either spin.
bool has_partners_if_rotated(const TwoBodyIntegrals& g, int orbitals, double mismatch) {
  Eigen::VectorXd weights(orbitals);  // irregular, so that the potential has no spatial symmetry
  for (int r = 0; r < orbitals; ++r) weights[r] = 2 + std::sin(r * r);
  Eigen::MatrixXd potential = Eigen::MatrixXd::Zero(orbitals, orbitals);
  for (const auto [p, q, r, s, value] : g.entries()) {
    if (r == s) potential(std::max(p, q), std::min(p, q)) += weights[r] * value;
    if (p == q && (r != p || s != p)) potential(std::max(r, s), std::min(r, s)) += weights[p] * value;
  }
  Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver;
  solver.compute(potential);  // reads the lower triangle
  if (solver.eigenvalues()[orbitals - 2] < (1 - mismatch) * solver.eigenvalues()[orbitals - 1]) return false;
  const Eigen::VectorXd u = solver.eigenvectors().col(orbitals - 1);
  const Eigen::VectorXd v = solver.eigenvectors().col(orbitals - 2);
  OrbitalPair pair;
  g.for_each([&](int p, int q, int r, int s, double value) {
    pair.uu_uu += value * (u[p] * u[q]) * (u[r] * u[s]);
    pair.vv_vv += value * (v[p] * v[q]) * (v[r] * v[s]);
    pair.uu_vv += value * (u[p] * u[q]) * (v[r] * v[s]);
    pair.uv_vu += value * (u[p] * v[q]) * (v[r] * u[s]);
  });
  return pair.differs_in_spin(mismatch);
}

}  // namespace

bool shows_spin_orbitals(const ListedIntegrals& listed, const System& system) {
  const auto [fewer, more] = std::minmax(system.electrons[kAlpha], system.electrons[kBeta]);
  if (!system.integrals.is_restricted() || listed.orbitals < 2 || fewer + more < 2) return false;
  const TwoBodyIntegrals& g = *system.integrals.opposite_spin;
  const bool is_from_block2 = listed.listing == Listing::kComplete;
  // No electron meets another in its own spin orbital, so models and antisymmetrised lists leave (pp|pp) out.
  const auto is_self_repulsion = [](const TwoBodyEntry& e) { return e.p == e.q && e.q == e.r && e.r == e.s; };
  if (fewer == 0 &&
      (is_from_block2 || (!g.entries().empty() && std::ranges::none_of(g.entries(), is_self_repulsion))))
    return true;
  // With both spins, a model without any exchange may well mean the spatial orbitals that it states.
  const bool has_exchange = std::ranges::any_of(g.entries(), is_exchange);
  if (fewer != 0 && !is_from_block2 && !has_exchange) return false;
  // With one spin a false alarm costs only S². With both it refuses the file, and so needs exact signs.
  const bool is_lenient = fewer == 0;
  if (has_partners_as_given(g, listed.orbitals, is_lenient)) return true;
  return has_exchange &&
         has_partners_if_rotated(g, listed.orbitals, is_lenient ? kUnrestrictedMismatch : kRoundingMismatch);
}

void treat_as_spin_orbitals(Input& input) {
  Integrals& integrals = input.system.integrals;
  const Spin absent = input.system.electrons[kBeta] == 0 ? kBeta : kAlpha;
  const auto none = [&](bool of_electrons) {
    const Permutations permutations{.within_pairs = integrals.opposite_spin->permutations().within_pairs,
                                    .of_electrons = of_electrons};
    return std::make_shared<const TwoBodyIntegrals>(integrals.orbitals, permutations,
                                                    std::span<const TwoBodyEntry>());
  };
  std::ranges::fill(integrals.one_body[absent], 0);
  integrals.same_spin[absent] = none(true);
  integrals.opposite_spin = none(false);
  input.notes.emplace_back(
      "the orbitals are taken as general spin orbitals (see SPINORB), so <S^2> is unknown and occupations "
      "are by spin orbital");
}

}  // namespace sigmaq
