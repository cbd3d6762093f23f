#include "common/qmc/cusp.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "common/qmc/basis.h"

namespace sigmaq::qmc {
namespace {

// An orbital near a nucleus: its s functions there as one shell, and the value of all else at the nucleus.
struct NearNucleus {
  Shell s_part;
  double rest = 0;
};

std::vector<NearNucleus> split_orbitals(const TrialFunction& trial, int nucleus) {
  const std::vector<double> values = orbital_values(trial, trial.nuclei[nucleus].position);
  const std::size_t size = trial.basis_size();
  std::vector<NearNucleus> orbitals(values.size());
  for (std::size_t p = 0; p < values.size(); ++p) {
    std::size_t function = p * size;
    for (const Shell& shell : trial.shells) {
      if (shell.nucleus == nucleus && shell.degree == 0)
        for (const Primitive& primitive : shell.primitives)
          orbitals[p].s_part.primitives.push_back(
              {primitive.exponent, primitive.coefficient * trial.orbitals[function]});
      function += functions_in_shell(shell.degree);
    }
    orbitals[p].rest = values[p] - radial_part(orbitals[p].s_part, 0)[0];
  }
  return orbitals;
}

// The one combination of the leading determinant's orbitals that does not vanish at the nucleus.
NearNucleus core_orbital(const TrialFunction& trial, const std::vector<NearNucleus>& orbitals) {
  const std::size_t leading =
      std::ranges::max_element(trial.coefficients, {}, [](double c) { return std::abs(c); }) -
      trial.coefficients.begin();
  NearNucleus core = {orbitals[0].s_part, 0};
  for (Primitive& primitive : core.s_part.primitives) primitive.coefficient = 0;
  for (const String string : {trial.determinants.alpha[leading], trial.determinants.beta[leading]})
    for_each_orbital(string, [&](int p) {
      const double share = radial_part(orbitals[p].s_part, 0)[0] + orbitals[p].rest;
      core.rest += share * orbitals[p].rest;
      for (std::size_t k = 0; k < core.s_part.primitives.size(); ++k)
        core.s_part.primitives[k].coefficient += share * orbitals[p].s_part.primitives[k].coefficient;
    });
  return core;
}

std::array<double, 3> match_at(const NearNucleus& orbital, double z, double r) {
  const std::array<double, 3> s = radial_part(orbital.s_part, r);
  const double value = (s[0] + orbital.rest) * std::exp(z * r);
  const double second = (s[1] * std::exp(z * r) + z * value) / (r * (2 + z * r));
  return {value - second * r * r * (1 + z * r / 3), second, -orbital.rest};
}

// The variance about a straight line, out to `range`, of the corrected orbital's energy in the nucleus's
// field.
double roughness(const NearNucleus& orbital, double z, double radius, double range) {
  constexpr int kPoints = 200;
  const std::array<double, 3> c = match_at(orbital, z, radius);
  double total = 0, r1 = 0, r2 = 0, e1 = 0, e2 = 0, re = 0;
  for (int k = 0; k < kPoints; ++k) {
    const double r = (k + 0.5) / kPoints * range;
    double value = 0;
    double energy = 0;  // counted from -Z²/2
    if (r < radius) {
      const double factor = c[0] + c[1] * r * r * (1 + z * r / 3);
      value = factor * std::exp(-z * r);
      energy = c[1] * (z * z * r * r - 3) / factor;
    } else {
      const std::array<double, 3> s = radial_part(orbital.s_part, r);
      value = s[0] + orbital.rest;
      energy = -(s[2] / 2 + s[1] / r) / value - z / r + z * z / 2;
    }
    const double weight = r * r * value * value;
    total += weight;
    r1 += weight * r;
    r2 += weight * r * r;
    e1 += weight * energy;
    e2 += weight * energy * energy;
    re += weight * r * energy;
  }
  return (e2 - e1 * e1 / total - std::pow(re - r1 * e1 / total, 2) / (r2 - r1 * r1 / total)) / total;
}

double choose_radius(const TrialFunction& trial, int nucleus, const NearNucleus& core) {
  const Nucleus& own = trial.nuclei[nucleus];
  double largest = std::min(0.8 / own.charge, 0.6);
  for (const Nucleus& other : trial.nuclei)
    if (&other != &own && other.charge > 0)
      largest = std::min(largest, 0.4 * distance(own.position, other.position));
  constexpr int kCandidates = 40;
  double best = largest / 4;  // stays where no occupied orbital reaches the nucleus
  double least = std::numeric_limits<double>::infinity();
  for (int k = 3; k <= kCandidates; ++k) {
    const double radius = largest * k / kCandidates;
    if (const double found = roughness(core, own.charge, radius, 1.25 * largest); found < least) {
      least = found;
      best = radius;
    }
  }
  return best;
}

}  // namespace

std::vector<Cusp> fit_cusps(const TrialFunction& trial) {
  std::vector<Cusp> cusps;
  for (int nucleus = 0; nucleus < std::ssize(trial.nuclei); ++nucleus) {
    if (!trial.corrects_cusps || !trial.nuclei[nucleus].is_bare()) continue;
    const std::vector<NearNucleus> orbitals = split_orbitals(trial, nucleus);
    Cusp cusp{nucleus, choose_radius(trial, nucleus, core_orbital(trial, orbitals)), {}};
    for (const NearNucleus& orbital : orbitals)
      cusp.coefficients.push_back(match_at(orbital, trial.nuclei[nucleus].charge, cusp.radius));
    cusps.push_back(std::move(cusp));
  }
  return cusps;
}

}  // namespace sigmaq::qmc
