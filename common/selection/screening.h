#pragma once

#include <array>
#include <span>

#include "common/chemistry/integrals.h"

namespace sigmaq {

// How many terms there are of each magnitude. A threshold that is set by a number of terms suits any unit of
// energy and any spread of coefficients.
struct TermCounts {
  void add(double value);
  double all() const;

  // The threshold at which about `terms` count, the sampled ones included.
  double threshold_for(double terms, bool is_sampled) const;

  std::array<double, 512> bins{};  // by falling magnitude
};

// Predicts the terms ⟨a|H|i⟩ c_i from the couplings of one typical determinant.
class TermCounter {
 public:
  TermCounter(const Integrals& integrals, const StringList& by_spin);

  // Coefficients are by determinant, then by state.
  TermCounts count(std::span<const double> coefficients, std::size_t states) const;

 private:
  TermCounts couplings_;
};

}  // namespace sigmaq
