#include "common/qmc/cusp.h"

#include <Eigen/Core>
#include <Eigen/LU>
#include <algorithm>
#include <cmath>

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
  const std::size_t leading = trial.leading_determinant();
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

// Function k of cusp.h, with its first two derivatives.
std::array<double, 3> cusp_function(int k, double z, double radius, double r) {
  const auto power = [&](int n) { return n < 0 ? 0 : std::pow(r / radius, n) * std::exp(-z * r / 2); };
  const double value = power(k);
  const double first = k * power(k - 1) / radius;
  const double second = k * (k - 1) * power(k - 2) / (radius * radius);
  return {value, first - z / 2 * value, second - z * first + z * z / 4 * value};
}

// Least squares on the slope of the s part, under the three conditions. A Gaussian orbital is near the true
// one in this norm, so a few smooth functions keep the orbital and lose its ripples.
class CuspFit {
 public:
  CuspFit(double z, double radius, int functions)
      : z_(z), radius_(radius), functions_(functions), slopes_(kPoints, functions) {
    Eigen::MatrixXd system = Eigen::MatrixXd::Zero(functions + 3, functions + 3);
    for (int k = 0; k < functions; ++k) {
      for (int i = 0; i < kPoints; ++i) slopes_(i, k) = point(i) * cusp_function(k, z, radius, point(i))[1];
      const std::array<double, 3> centre = cusp_function(k, z, radius, 0);
      const std::array<double, 3> edge = cusp_function(k, z, radius, radius);
      system(k, functions) = system(functions, k) = centre[1] / z + centre[0];
      system(k, functions + 1) = system(functions + 1, k) = edge[0];
      system(k, functions + 2) = system(functions + 2, k) = edge[1] * radius;
    }
    system.topLeftCorner(functions, functions) = slopes_.transpose().lazyProduct(slopes_);
    solver_.compute(system);
  }

  double radius() const { return radius_; }

  std::array<double, kCuspFunctions> coefficients(const NearNucleus& orbital) const {
    Eigen::VectorXd wanted = Eigen::VectorXd::Zero(functions_ + 3);
    for (int i = 0; i < kPoints; ++i)
      wanted.head(functions_) +=
          point(i) * radial_part(orbital.s_part, point(i))[1] * slopes_.row(i).transpose();
    const std::array<double, 3> edge = radial_part(orbital.s_part, radius_);
    wanted.tail(3) << -orbital.rest, edge[0], edge[1] * radius_;
    const Eigen::VectorXd solution = solver_.solve(wanted);
    std::array<double, kCuspFunctions> result{};
    std::copy_n(solution.data(), functions_, result.begin());
    return result;
  }

  // The square of what the corrected orbital u leaves of (-½∇² - Z/r + V) u = 0 out to `range`, for the best
  // smooth V. It is that orbital's share of the local energy's variance.
  double roughness(const NearNucleus& orbital, double range) const {
    constexpr int kPotentialTerms = 4;
    const std::array<double, kCuspFunctions> c = coefficients(orbital);
    Eigen::VectorXd energies(kPoints);
    Eigen::MatrixXd potentials(kPoints, kPotentialTerms);
    for (int i = 0; i < kPoints; ++i) {
      const double r = (i + 0.5) / kPoints * range;
      std::array<double, 3> u{};
      if (r >= radius_) u = radial_part(orbital.s_part, r);
      for (int k = 0; k < functions_ && r < radius_; ++k) {
        const std::array<double, 3> function = cusp_function(k, z_, radius_, r);
        for (int order = 0; order < 3; ++order) u[order] += c[k] * function[order];
      }
      u[0] += orbital.rest;
      energies[i] = -r * u[2] / 2 - u[1] - z_ * u[0];
      for (int k = 0; k < kPotentialTerms; ++k) potentials(i, k) = r * u[0] * std::pow(r / range, k);
    }
    const Eigen::MatrixXd normal = potentials.transpose().lazyProduct(potentials);
    const Eigen::VectorXd right = potentials.transpose().lazyProduct(energies);
    const Eigen::VectorXd best = Eigen::FullPivLU<Eigen::MatrixXd>(normal).solve(right);
    return (energies - potentials.lazyProduct(best)).squaredNorm();
  }

 private:
  static constexpr int kPoints = 100;
  double point(int i) const { return (i + 0.5) / kPoints * radius_; }

  double z_;
  double radius_;
  int functions_;
  Eigen::MatrixXd slopes_;  // times r
  Eigen::FullPivLU<Eigen::MatrixXd> solver_;
};

CuspFit smoothest_fit(const TrialFunction& trial, int nucleus, const NearNucleus& core) {
  const Nucleus& own = trial.nuclei[nucleus];
  double largest = std::min(4 / own.charge, 2.0);
  for (const Nucleus& other : trial.nuclei)
    if (&other != &own && other.charge > 0)
      largest = std::min(largest, 0.5 * distance(own.position, other.position));
  constexpr int kRadii = 24;
  CuspFit best(own.charge, largest / 4, 5);  // stays where no occupied orbital reaches the nucleus
  double least = best.roughness(core, 1.25 * largest);
  for (int k = 2; k <= kRadii; ++k) {
    const double radius = largest * k / kRadii;
    // A wider region needs more functions to keep the orbitals' shape.
    for (int functions = std::min(kCuspFunctions, 4 + int(own.charge * radius / 2 + 1e-9));
         functions <= kCuspFunctions; ++functions) {
      CuspFit fit(own.charge, radius, functions);
      // Rounding must not decide, as every machine of a run makes this choice again.
      if (const double found = fit.roughness(core, 1.25 * largest); found < (1 - 1e-6) * least - 1e-12) {
        least = found;
        best = std::move(fit);
      }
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
    const CuspFit fit = smoothest_fit(trial, nucleus, core_orbital(trial, orbitals));
    Cusp cusp{nucleus, fit.radius(), {}};
    for (const NearNucleus& orbital : orbitals) cusp.coefficients.push_back(fit.coefficients(orbital));
    cusps.push_back(std::move(cusp));
  }
  return cusps;
}

}  // namespace sigmaq::qmc
