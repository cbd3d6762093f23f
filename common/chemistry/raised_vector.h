#pragma once

#include <functional>
#include <span>

#include "common/chemistry/removals.h"

namespace sigmaq {

// ‖S₊x‖² over a space that is not folded. ⟨S²⟩ is this plus M_s(M_s + 1).
double raised_norm(const Space& space, std::span<const double> x);

// A share of S₊x, for an x that comes in terms. The squared norms of all shares add up to `raised_norm`.
class RaisedVector {
 public:
  // The space must outlive it.
  RaisedVector(const Space& space, Share share);

  // Returns the coefficients of a row, which it may put into `spare`. Threads call it at once.
  using RowReader = std::function<const double*(std::uint32_t row, Vector& spare)>;
  void add(const RowReader& term);

  double squared_norm() const;

 private:
  const Space& space_;
  Lists<Removal> batches_;  // for each alpha string of S₊x, the rows that lead to it
  Removals lowered_;
  Interval own_;                           // among the batches
  std::vector<std::vector<double>> sums_;  // for each of those
};

}  // namespace sigmaq
