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
  SampledRows(Device& device, const Integrals& integrals, const Space& part, Interval functions,
              double rounder);

  // `sigma` starts at the first of the functions.
  void check(Numbers x, In<double> sigma);

 private:
  Device& device_;
  std::vector<std::vector<double>> elements_;  // by row
  Array<std::size_t> places_;                  // the rows, and then the columns of each
  Array<double> values_;                       // of σ and of x, at those places
  double rounding_;
};

}  // namespace sigmaq::device
