#include "master/orbitals/quasi_newton.h"

#include <Eigen/LU>

namespace sigmaq {
namespace {

constexpr std::size_t kMostLessons = 20;
constexpr double kLargestAngle = 0.4;
// As a share of the largest. Smaller curvatures are those of orbitals that the states hardly use.
constexpr double kLeastCurvature = 1e-5;

Eigen::Map<const Eigen::VectorXd> as_vector(const std::vector<double>& values) {
  return {values.data(), std::ssize(values)};
}

std::vector<double> elements_of(const Matrix& matrix) {
  return {matrix.data(), matrix.data() + matrix.size()};
}

}  // namespace

Matrix QuasiNewton::step(const OrbitalDerivatives& derivatives, const std::vector<int>& labels) const {
  const Eigen::Index n = std::ssize(labels);
  const Matrix may_mix = Matrix::NullaryExpr(
      n, n, [&](Eigen::Index p, Eigen::Index q) { return p != q && labels[p] == labels[q] ? 1.0 : 0.0; });
  const Eigen::ArrayXd gradient = derivatives.gradient.cwiseProduct(may_mix).reshaped();
  if (gradient.isZero(0)) return Matrix::Zero(n, n);
  Eigen::ArrayXd curvature = derivatives.curvature.cwiseProduct(may_mix).cwiseAbs().reshaped();
  // No single angle is then too large, even where the curvature vanishes.
  curvature = curvature.max(kLeastCurvature * curvature.maxCoeff()) + gradient.abs() / kLargestAngle;

  Eigen::VectorXd downhill = -gradient;
  std::vector<double> shares(lessons_.size());
  for (std::size_t k = lessons_.size(); k-- > 0;) {
    const auto step = as_vector(lessons_[k].step);
    const auto change = as_vector(lessons_[k].change_of_gradient);
    shares[k] = step.dot(downhill) / step.dot(change);
    downhill -= shares[k] * change;
  }
  downhill.array() /= curvature.max(std::numeric_limits<double>::min());
  for (std::size_t k = 0; k < lessons_.size(); ++k) {
    const auto step = as_vector(lessons_[k].step);
    const auto change = as_vector(lessons_[k].change_of_gradient);
    downhill += (shares[k] - change.dot(downhill) / step.dot(change)) * step;
  }
  const Matrix kappa = downhill.reshaped(n, n).cwiseProduct(may_mix);
  return kappa * std::min(1.0, kLargestAngle / kappa.cwiseAbs().maxCoeff());
}

void QuasiNewton::learn(const Matrix& step, const Matrix& change_of_gradient) {
  // Where the energy curves downwards, the lesson would send later steps uphill.
  constexpr double kLeastCosine = 1e-4;
  if (step.cwiseProduct(change_of_gradient).sum() <= kLeastCosine * step.norm() * change_of_gradient.norm())
    return;
  if (lessons_.size() == kMostLessons) lessons_.erase(lessons_.begin());
  lessons_.push_back({elements_of(step), elements_of(change_of_gradient)});
}

bool QuasiNewton::suits(std::size_t orbitals) const {
  return std::ranges::all_of(lessons_, [&](const Lesson& lesson) {
    return lesson.step.size() == orbitals * orbitals &&
           lesson.change_of_gradient.size() == lesson.step.size();
  });
}

// Cayley's transform.
Matrix rotation_by(const Matrix& kappa) {
  const Matrix identity = Matrix::Identity(kappa.rows(), kappa.cols());
  return (identity - kappa / 2).partialPivLu().solve(identity + kappa / 2);
}

}  // namespace sigmaq
