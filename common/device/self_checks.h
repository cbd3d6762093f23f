#pragma once

#include "common/chemistry/integrals.h"
#include "common/chemistry/space.h"
#include "common/device/device_algebra.h"

// A device is trusted no further than these go. They throw Failure.
namespace sigmaq::device {

// Holds each pass over long vectors against the host's.
void check_algebra(Device& device);

// Some rows of H by the Slater-Condon rules. Finding them takes long, but to check a product then takes
// almost no time.
class SampledRows {
 public:
  // `rounder` is that of the products.
  SampledRows(const Integrals& integrals, const Space& part, Interval functions, double rounder);

  // `sigma` starts at the first of the functions.
  void check(Device& device, Numbers x, In<double> sigma) const;

 private:
  Rows rows_;
  Rows columns_;  // of all rows, end to end
  std::vector<std::vector<double>> elements_;
  double rounding_;
};

}  // namespace sigmaq::device
