#pragma once

#include <optional>

#include "common/chemistry/low_functions.h"
#include "common/chemistry/raised_vector.h"
#include "common/sigma/trial_vector.h"

namespace sigmaq {

// One share of the analysis of a state that comes a layer at a time. It keeps only that share of the state.
class StateShare {
 public:
  // `unfolded` is `part` with flip = 0, and must outlive it.
  StateShare(const Space& part, const Space& unfolded, Share share, bool finds_spin, bool finds_occupations);

  void add(const TrialVector& layer);
  int layers() const { return layers_; }

  // These add up over the shares. The matrices are by spin, and empty unless they were asked for.
  double raised_norm() const { return raised_ ? raised_->squared_norm() : 0; }
  std::array<std::vector<double>, 2> one_body() const;

  // The largest coefficients of this share, each with its place in the unfolded sector.
  std::vector<KeyedFunction> leading() const;

 private:
  // The determinants of some alpha strings and some beta strings. An electron's moves stay within a slab that
  // has all strings of its spin.
  struct Slab {
    Interval alphas;
    Interval betas;
    Space space;  // the unfolded sector, with all other determinants left out
    Vector x;
  };

  Slab slab_of(Interval alphas, Interval betas) const;
  std::vector<double> one_body_in(const Slab& slab, Spin spin) const;

  const Space& unfolded_;
  bool finds_occupations_;
  int layers_ = 0;
  std::vector<Slab> slabs_;  // some rows; then some columns, unless the spins mirror each other
  std::optional<RaisedVector> raised_;
};

}  // namespace sigmaq
