#pragma once

#include "master/orbitals/mean_field_search.h"
#include "master/selection/evidence.h"
#include "master/selection/first_spaces.h"

namespace sigmaq {

// What the low mean fields give a selection: configurations to start from, and energies to hold its result
// against.
class MeanFieldStarts {
 public:
  // There are none for unrestricted integrals, which come from a mean field, or if `allowance` is far too
  // small. That counts floating-point operations.
  MeanFieldStarts(const SelectionProblem& problem, double allowance);

  // Those of the lowest multiplicity that is asked for, or null.
  const MeanFields* of_lowest_spin() const { return by_group_.empty() ? nullptr : &by_group_.front(); }

  bool show_strong_correlation() const {
    return !by_group_.empty() && by_group_.front().show_strong_correlation();
  }

  // A further start: a determinant in orbitals of its own.
  void add(std::size_t group, MatrixBySpin occupied) {
    others_.emplace_back(group, MeanField{.occupied = std::move(occupied)});
  }

  // Over the problem's own orbitals, turned by `rotation`.
  std::vector<StartingConfigurations> configurations(const std::vector<double>& rotation) const;

  std::vector<Evidence> evidence(const SelectionProblem& problem) const;

 private:
  std::vector<MeanFields> by_group_;
  std::vector<std::pair<std::size_t, MeanField>> others_;
};

// The weight of a mean field's leading determinant.
double leading_weight(const MeanField& field);

}  // namespace sigmaq
