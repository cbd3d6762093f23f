#include "common/qmc/orbital_layout.h"

#include <algorithm>
#include <cmath>

#include "common/qmc/cusp.h"

namespace sigmaq::qmc {
namespace {

using Columns = std::array<std::vector<int>, 2>;

// What a shell may add to a normalised orbital, and still be left out.
constexpr double kNegligibleOrbital = 1e-11;

template <class Coefficient>
void add_row(OrbitalLayout& layout, const Columns& orbitals, Coefficient coefficient_of) {
  for (const Spin spin : {kAlpha, kBeta})
    for (const int p : orbitals[spin]) layout.coefficients[spin].push_back(coefficient_of(p));
  ++layout.rows;
}

double reach_of(const Shell& shell, double largest_coefficient) {
  const double widest = std::ranges::min(shell.primitives, {}, &Primitive::exponent).exponent;
  for (double r = std::sqrt(60 / widest); r * r * widest > 0.1; r /= 1.05) {
    double bound = 0;
    for (const Primitive& primitive : shell.primitives)
      bound += std::abs(primitive.coefficient) * std::exp(-primitive.exponent * r * r);
    if (bound * std::pow(r, shell.degree) * largest_coefficient > kNegligibleOrbital) return 1.05 * r;
  }
  return 0;
}

void add_shell(OrbitalLayout& layout, const TrialFunction& trial, const Columns& orbitals, const Shell& shell,
               std::size_t first_function, std::size_t basis_size) {
  const auto coefficient = [&](int p, int f) { return trial.orbitals[p * basis_size + first_function + f]; };
  const int functions = functions_in_shell(shell.degree);
  double largest = 0;
  for (const std::vector<int>& of_spin : orbitals)
    for (const int p : of_spin)
      for (int f = 0; f < functions; ++f) largest = std::max(largest, std::abs(coefficient(p, f)));
  const double reach = reach_of(shell, largest);
  if (reach == 0) return;

  OrbitalLayout::Centre& centre = layout.centres[shell.nucleus];
  OrbitalLayout::CentreShell entry{shell.degree, std::uint32_t(layout.rows), reach * reach, {}};
  for (const auto& [exponent, weight] : shell.primitives) {
    if (weight == 0) continue;
    const auto place = std::uint32_t(centre.exponents.size());
    centre.exponents.push_back(exponent);
    entry.terms.push_back({place, weight, -2 * exponent * weight, 4 * exponent * exponent * weight});
  }
  centre.shells.push_back(std::move(entry));
  for (int f = 0; f < functions; ++f) add_row(layout, orbitals, [&](int p) { return coefficient(p, f); });
}

// Until now each term has had a place of its own.
void share_exponents(OrbitalLayout::Centre& centre) {
  std::vector<double>& shared = centre.exponents;
  const std::vector<double> own = shared;
  std::ranges::sort(shared);
  shared.erase(std::unique(shared.begin(), shared.end()), shared.end());
  for (auto& shell : centre.shells) {
    for (auto& term : shell.terms)
      term.exponent = std::ranges::lower_bound(shared, own[term.exponent]) - shared.begin();
    std::ranges::sort(shell.terms, {}, &OrbitalLayout::Term::exponent);
  }
}

}  // namespace

OrbitalLayout lay_out_orbitals(const TrialFunction& trial, const Columns& orbitals) {
  OrbitalLayout layout;
  layout.columns = {orbitals[kAlpha].size(), orbitals[kBeta].size()};
  for (const Nucleus& nucleus : trial.nuclei)
    layout.centres.push_back({nucleus.position, {}, {}, nucleus.charge});
  const std::size_t basis_size = trial.basis_size();
  std::size_t function = 0;
  for (const Shell& shell : trial.shells) {
    add_shell(layout, trial, orbitals, shell, function, basis_size);
    function += functions_in_shell(shell.degree);
  }
  for (auto& centre : layout.centres) share_exponents(centre);
  for (const Cusp& cusp : fit_cusps(trial)) {
    layout.centres[cusp.nucleus].cusp_radius = cusp.radius;
    layout.centres[cusp.nucleus].cusp_row = layout.rows;
    for (int f = 0; f < kCuspFunctions; ++f)
      add_row(layout, orbitals, [&](int p) { return cusp.coefficients[p][f]; });
  }
  return layout;
}

}  // namespace sigmaq::qmc
