#pragma once

#include "master/selection/selection.h"

namespace sigmaq {

struct PerturbationSetup;

// The full-CI problems whose lowest states a selection approaches: one for each *group* of states, which is a
// combination of irrep and multiplicity. They share their integrals and their M_s.
struct SelectionProblem {
  std::vector<Problem> groups;
  // Built at the first perturbation in these orbitals.
  mutable std::shared_ptr<PerturbationSetup> perturbation{};

  const System& system() const { return groups.front().system; }
  const Symmetry& symmetry() const { return groups.front().symmetry; }
  int orbitals() const { return system().integrals.orbitals; }
  bool is_restricted() const { return system().integrals.is_restricted(); }
  std::size_t roots_of_a_group() const { return groups.front().states.roots; }
  std::size_t roots() const { return groups.size() * roots_of_a_group(); }

  // That the M_s of the spaces allows.
  int lowest_multiplicity() const {
    const auto [alpha, beta] = groups.front().shape.electrons;
    return std::abs(alpha - beta) + 1;
  }

  // Whether some irrep of the space is not asked for.
  bool leaves_out_irreps() const;

  SelectionProblem in_orbitals(const SelectionOrbitals& orbitals) const;

  // For a problem that asks for no multiplicity: its states of this one. Throws InputError.
  SelectionProblem with_multiplicity(int multiplicity) const;
};

// Throws InputError.
SelectionProblem make_selection_problem(const System& system, const StateChoice& states,
                                        const SelectionGoal& goal, const SelectOptions& options,
                                        std::size_t memory);

}  // namespace sigmaq
