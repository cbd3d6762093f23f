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
  // Scaled and shifted, the normal equations keep their digits. Unused powers stay rows of the identity.
  const double scale = std::ranges::max(x), offset = values[0].mean;
  Eigen::Matrix3d normal = Eigen::Matrix3d::Identity();
  normal.topLeftCorner(degree + 1, degree + 1).setZero();
  Eigen::Vector3d right = Eigen::Vector3d::Zero();
  const auto error_of = [&](std::size_t point) { return std::max(values[point].error, kLeastError); };
  for (std::size_t point = 0; point < x.size(); ++point) {
    Eigen::Vector3d row = Eigen::Vector3d::Zero();
    for (int power = 0; power <= degree; ++power)
      row[power] = std::pow(x[point] / scale, power) / error_of(point);
    normal += row * row.transpose();
    right += row * (values[point].mean - offset) / error_of(point);
  }
  const Eigen::Matrix3d covariance = normal.inverse();
  const Eigen::Vector3d solution = covariance * right;
  PolynomialFit fit;
  fit.freedom = int(x.size()) - degree - 1;
  for (int power = 0; power <= degree; ++power) {
    fit.coefficients.push_back(solution[power] / std::pow(scale, power));
    fit.errors.push_back(std::sqrt(covariance(power, power)) / std::pow(scale, power));
  }
  fit.coefficients[0] += offset;
  for (std::size_t point = 0; point < x.size(); ++point)
    fit.chi_squared += std::pow((values[point].mean - fit.at(x[point])) / error_of(point), 2);
  return fit;
}

}  // namespace sigmaq
