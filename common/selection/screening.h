#pragma once

#include <array>
#include <span>

#include "common/chemistry/integrals.h"

namespace sigmaq {

// Predicts how many terms ⟨a|H|i⟩ c_i exceed a threshold, from the couplings of one typical determinant. A
// threshold that is set by a number of terms suits any unit of energy and any spread of coefficients.
class TermCounter {
 public:
  TermCounter(const Integrals& integrals, String alpha, String beta);

  double terms_of_a_determinant() const;

  // The threshold that about `terms` exceed, or 0 if there are no more. Coefficients are by determinant, then
  // by state.
  double threshold_for(std::span<const double> coefficients, std::size_t states, double terms) const;

 private:
  // By falling magnitude.
  using Histogram = std::array<double, 512>;

  static void count(Histogram& histogram, double value);

  Histogram couplings_{};
};

}  // namespace sigmaq
