#include "master/qmc/extrapolation.h"

#include <Eigen/Core>
#include <Eigen/LU>
#include <algorithm>
#include <cmath>

namespace sigmaq {

double PolynomialFit::at(double x) const {
  double value = 0;
  for (int power = degree(); power >= 0; --power) value = value * x + coefficients[power];
  return value;
}

PolynomialFit fit_polynomial(std::span<const double> x, std::span<const Estimate> values, int degree) {
  constexpr double kLeastError = 1e-14;  // an exact trial function has none
  // Scaled and shifted, the normal equations keep their digits.
  const double scale = std::ranges::max(x), offset = values[0].mean;
  Eigen::MatrixXd powers(x.size(), degree + 1);
  Eigen::VectorXd right(x.size());
  for (int point = 0; point < powers.rows(); ++point) {
    const double error = std::max(values[point].error, kLeastError);
    for (int power = 0; power <= degree; ++power)
      powers(point, power) = std::pow(x[point] / scale, power) / error;
    right[point] = (values[point].mean - offset) / error;
  }
  const Eigen::MatrixXd covariance = (powers.transpose() * powers).inverse();
  const Eigen::VectorXd solution = covariance * (powers.transpose() * right);
  PolynomialFit fit{.chi_squared = (powers * solution - right).squaredNorm(),
                    .freedom = int(x.size()) - degree - 1};
  for (int power = 0; power <= degree; ++power) {
    fit.coefficients.push_back(solution[power] / std::pow(scale, power));
    fit.errors.push_back(std::sqrt(covariance(power, power)) / std::pow(scale, power));
  }
  fit.coefficients[0] += offset;
  return fit;
}

}  // namespace sigmaq
