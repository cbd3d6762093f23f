#pragma once

#include <tuple>
#include <vector>

#include "master/orbitals/derivatives.h"

namespace sigmaq {

// Limited-memory BFGS for orbital rotations. It starts from the curvatures at fixed coefficients, and learns
// from its steps how far the coefficients' response flattens them.
class QuasiNewton {
 public:
  // A κ that goes downhill, and mixes only orbitals of equal labels.
  Matrix step(const OrbitalDerivatives& derivatives, const std::vector<int>& labels) const;

  void learn(const Matrix& step, const Matrix& change_of_gradient);
  void forget() { lessons_.clear(); }

  bool suits(std::size_t orbitals) const;
  static auto fields(auto& m) { return std::tie(m.lessons_); }

 private:
  struct Lesson {
    std::vector<double> step;
    std::vector<double> change_of_gradient;

    static auto fields(auto& m) { return std::tie(m.step, m.change_of_gradient); }
  };

  std::vector<Lesson> lessons_;  // oldest first
};

// An orthogonal matrix that agrees with exp(κ) to second order.
Matrix rotation_by(const Matrix& kappa);

}  // namespace sigmaq
