#pragma once

#include "common/chemistry/space.h"

namespace sigmaq {

// An estimate of how a product's work lies along the functions of a sector, in order to divide it evenly.
class RowCosts {
 public:
  // `part` is a sector of `space`, and must outlive it.
  RowCosts(const Space& space, const Space& part);

  // Each is the other's inverse, between fractions of the work and of the functions that come before a place.
  double functions_before(double work) const;
  double work_before(double functions) const;

 private:
  const Space& part_;
  std::vector<std::uint64_t> work_start_;  // by row, and one more
};

}  // namespace sigmaq
