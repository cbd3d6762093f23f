#pragma once

#include "master/davidson/davidson.h"

namespace sigmaq {

// Tests whether a sector has a state below some level, apart from its known roots.
//
// There is none exactly if B = H - level, with the known roots lifted above zero, is positive definite. The
// probe solves B x = b for a random b by preconditioned conjugate gradients. As long as B is positive along
// every direction taken, the part of the residual along a lower state can only grow. So either the residual
// falls far below what a random vector has of any one state, or a direction of low energy turns up. That
// holds whatever the diagonal, the model and the size are: they only decide how long it takes.
//
// An *early* probe lifts roots that have not converged yet. To lift any k vectors raises at most k states
// over the level, so its proof is as good.
class Probe {
 public:
  // Unless it is early, the basis of `state` must be its known roots. All arguments must outlive the probe.
  Probe(VectorSpace& vectors, const Preconditioner& preconditioner, SectorState& state);

  // The state's probe has its depth and level already. Near the model, b is made of the roots up to `reach`.
  void begin(double reach, std::uint64_t seed);

  // Makes the probe an early one, right after `begin`.
  void lift_roots_of(const Davidson& davidson);

  enum class Finding { kNoneYet, kNothingLower, kLowDirection };

  // A step multiplies one vector.
  Block next_trial();
  Finding advance(Block trial, Block image, bool checks_products);

  // The probe then has no vectors.
  VectorHandle take_direction();

 private:
  void find_correction();
  Eigen::VectorXd lifts() const;

  VectorSpace& vectors_;
  const Preconditioner& preconditioner_;
  const SectorState& known_;
  ProbeState& state_;
  VectorSpace::Corrections correction_;
};

// One for each root of a model. They fade for the values beyond `reach`.
Eigen::VectorXd random_amplitudes(const Eigen::VectorXd& values, double reach, std::uint64_t seed);

}  // namespace sigmaq
