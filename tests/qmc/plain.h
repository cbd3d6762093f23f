#pragma once

#include <Eigen/Core>
#include <Eigen/LU>
#include <cmath>
#include <span>

#include "common/qmc/basis.h"
#include "common/qmc/batch.h"
#include "common/qmc/cusp.h"

namespace sigmaq::qmc {

// The plain twin of the kernels: Ψ from the formulas in the headers, with a full determinant for each string.
class PlainPsi {
 public:
  explicit PlainPsi(const TrialFunction& trial)
      : trial_(trial), cusps_(fit_cusps(trial)), form_(jastrow_form(trial.nuclei, trial.jastrow)) {}

  const std::vector<Cusp>& cusps() const { return cusps_; }

  std::vector<double> orbitals(const Point& point) const {
    for (const Cusp& cusp : cusps_) {
      const Nucleus& nucleus = trial_.nuclei[cusp.nucleus];
      const double r = distance(point, nucleus.position);
      if (r >= cusp.radius) continue;
      TrialFunction rest = trial_;
      for (Shell& shell : rest.shells)
        if (shell.nucleus == cusp.nucleus && shell.degree == 0) shell.primitives.clear();
      std::vector<double> values = orbital_values(rest, point);
      for (std::size_t p = 0; p < values.size(); ++p)
        for (int k = 0; k < kCuspFunctions; ++k)
          values[p] +=
              cusp.coefficients[p][k] * std::pow(r / cusp.radius, k) * std::exp(-nucleus.charge * r / 2);
      return values;
    }
    return orbital_values(trial_, point);
  }

  double determinant(String string, std::span<const std::vector<double>> rows) const {
    const std::vector<int> occupied = orbitals_of(string);
    Eigen::MatrixXd matrix(rows.size(), rows.size());
    for (Eigen::Index i = 0; i < matrix.rows(); ++i)
      for (Eigen::Index k = 0; k < matrix.rows(); ++k) matrix(i, k) = rows[i][occupied[k]];
    return rows.empty() ? 1 : Eigen::FullPivLU<Eigen::MatrixXd>(matrix).determinant();
  }

  double operator()(const std::vector<Point>& electrons) const {
    std::vector<std::vector<double>> rows(electrons.size());
    for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = orbitals(electrons[i]);
    const std::size_t alphas = trial_.electrons(kAlpha);
    double sum = 0;
    for (std::size_t d = 0; d < trial_.coefficients.size(); ++d)
      sum += trial_.coefficients[d] *
             determinant(trial_.determinants.alpha[d], std::span(rows).first(alphas)) *
             determinant(trial_.determinants.beta[d], std::span(rows).subspan(alphas));
    return form_.terms == JastrowTerms::kNone ? sum : sum * std::exp(exponent(electrons));
  }

 private:
  static double bump(int k, double scale, double r) {
    const double y = 1 / (1 + scale * r);
    return std::pow(y, power_of_bump(k)) * (1 + power_of_bump(k) * (1 - y));
  }

  static double three_body(const JastrowForm::Centre& centre, const Point& one, const Point& other) {
    const auto a = [&](int k, const Point& at) {
      return bump(k, centre.scale, distance(at, centre.position));
    };
    double sum = 0;
    for (int l = 0; l < kBumps; ++l) {
      for (int k = 0; k < kBumps; ++k) sum += centre.product[k][l] * a(k, one) * a(l, other);
      for (std::size_t k = 0; k < kShapedBumps.size(); ++k)
        sum += centre.shaping[k][l] * bump(kShapedBumps[k], kPairScale, distance(one, other)) *
               (a(l, one) + a(l, other));
    }
    for (std::size_t k = 0; k < kDipoleBumps.size(); ++k)
      for (int axis = 0; axis < 3; ++axis)
        sum += centre.dipole[k] * a(kDipoleBumps[k], one) * a(kDipoleBumps[k], other) *
               (one[axis] - centre.position[axis]) * (other[axis] - centre.position[axis]);
    return sum;
  }

  double exponent(const std::vector<Point>& electrons) const {
    const int alphas = trial_.electrons(kAlpha);
    const int n = power_of_bump(kCuspBump);
    double sum = 0;
    for (int i = 0; i < std::ssize(electrons); ++i) {
      for (const JastrowForm::Centre& centre : form_.centres)
        for (int k = 0; k < kBumps; ++k)
          sum += centre.one_body[k] * bump(k, centre.scale, distance(electrons[i], centre.position));
      for (int j = 0; j < i; ++j) {
        const bool is_same_spin = (i < alphas) == (j < alphas);
        const double r = distance(electrons[i], electrons[j]);
        sum -= (is_same_spin ? 0.25 : 0.5) * std::pow(1 + kPairScale * r, -n) / (n * kPairScale);
        for (int k = 0; k < kBumps; ++k) sum += form_.pair[is_same_spin ? 1 : 0][k] * bump(k, kPairScale, r);
        for (const JastrowForm::Centre& centre : form_.centres)
          sum += three_body(centre, electrons[i], electrons[j]);
      }
    }
    return sum;
  }

  TrialFunction trial_;
  std::vector<Cusp> cusps_;
  JastrowForm form_;
};

// By differences of the fourth order.
template <class Function>
Derivatives differentiate(const Function& function, const Point& point) {
  constexpr double kStep = 1e-3;
  Derivatives result{function(point), {}, 0};
  for (int axis = 0; axis < 3; ++axis) {
    const auto at = [&](int steps) {
      Point moved = point;
      moved[axis] += steps * kStep;
      return function(moved);
    };
    const double near_up = at(1), near_down = at(-1), far_up = at(2), far_down = at(-2);
    result.gradient[axis] = (8 * (near_up - near_down) - far_up + far_down) / (12 * kStep);
    result.laplacian +=
        (16 * (near_up + near_down) - far_up - far_down - 30 * result.value) / (12 * kStep * kStep);
  }
  return result;
}

}  // namespace sigmaq::qmc
