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
    const auto place =
        std::uint32_t(std::ranges::lower_bound(centre.exponents, exponent) - centre.exponents.begin());
    entry.terms.push_back({place, weight, -2 * exponent * weight, 4 * exponent * exponent * weight});
  }
  std::ranges::sort(entry.terms, {}, &OrbitalLayout::Term::exponent);
  centre.shells.push_back(std::move(entry));
  for (int f = 0; f < functions; ++f) add_row(layout, orbitals, [&](int p) { return coefficient(p, f); });
}

void drop_unused_exponents(OrbitalLayout::Centre& centre) {
  std::vector<std::uint32_t> used;
  for (const auto& shell : centre.shells)
    for (const auto& term : shell.terms) used.push_back(term.exponent);
  std::ranges::sort(used);
  used.erase(std::unique(used.begin(), used.end()), used.end());
  for (auto& shell : centre.shells)
    for (auto& term : shell.terms)
      term.exponent = std::ranges::lower_bound(used, term.exponent) - used.begin();
  for (std::size_t k = 0; k < used.size(); ++k) centre.exponents[k] = centre.exponents[used[k]];
  centre.exponents.resize(used.size());
}

}  // namespace

OrbitalLayout lay_out_orbitals(const TrialFunction& trial, const Columns& orbitals) {
  OrbitalLayout layout;
  layout.columns = {orbitals[kAlpha].size(), orbitals[kBeta].size()};
  for (const Nucleus& nucleus : trial.nuclei)
    layout.centres.push_back({nucleus.position, {}, {}, nucleus.charge});
  for (const Shell& shell : trial.shells)
    for (const Primitive& primitive : shell.primitives)
      layout.centres[shell.nucleus].exponents.push_back(primitive.exponent);
  for (auto& centre : layout.centres) std::ranges::sort(centre.exponents);

  const std::size_t basis_size = trial.basis_size();
  std::size_t function = 0;
  for (const Shell& shell : trial.shells) {
    add_shell(layout, trial, orbitals, shell, function, basis_size);
    function += functions_in_shell(shell.degree);
  }
  for (auto& centre : layout.centres) drop_unused_exponents(centre);
  for (const Cusp& cusp : fit_cusps(trial)) {
    layout.centres[cusp.nucleus].cusp_radius = cusp.radius;
    layout.centres[cusp.nucleus].cusp_row = layout.rows;
    for (int f = 0; f < kCuspFunctions; ++f)
      add_row(layout, orbitals, [&](int p) { return cusp.coefficients[p][f]; });
  }
  return layout;
}

}  // namespace sigmaq::qmc
