#pragma once

#include <span>
#include <vector>

#include "master/qmc/reblocking.h"

namespace sigmaq {

struct PolynomialFit {
  std::vector<double> coefficients{};  // from the constant up
  std::vector<double> errors{};
  double chi_squared = 0;
  int freedom = 0;  // its expected value

  int degree() const { return int(coefficients.size()) - 1; }
  double at(double x) const;
};

// Least squares, weighted by the values' errors. It needs more points than `degree`.
PolynomialFit fit_polynomial(std::span<const double> x, std::span<const Estimate> values, int degree);

}  // namespace sigmaq
