#pragma once

#include "master/selection/mean_field_starts.h"
#include "master/selection/orbital_plan.h"
#include "master/selection/selector.h"

namespace sigmaq {

// For a selection that should end at that size.
OrbitalFacts orbital_facts(const SelectionTask& task, double determinants);
OrbitalPlan plan_for(const SelectionTask& task, const MeanFieldStarts& mean_fields, double determinants);

// If size_of_check_in_local_orbitals calls for one, adds its energies to the evidence in `state`, and the
// leading determinants of its states to the starts. Throws Stopped.
void check_in_local_orbitals(const SelectionTask& task, MeanFieldStarts& mean_fields, double determinants,
                             SelectionState& state);

struct ChosenOrbitals {
  SelectionOrbitals orbitals;
  SelectionProblem problem;                    // in those
  std::vector<StartingConfigurations> starts;  // of the trial that won
};

// Under strong correlation, with the starts of a trial in them. Throws Stopped.
ChosenOrbitals keep_orbitals(const SelectionTask& task, const MeanFieldStarts& mean_fields,
                             SelectionState& state);

// Lets sets of orbitals compete in small selections, and optimises them. It goes on from the trials in
// `state`, if there are any, and adds to its evidence. Throws Stopped.
ChosenOrbitals choose_orbitals(const SelectionTask& task, const MeanFieldStarts& mean_fields,
                               const OrbitalPlan& plan, SelectionState& state);

}  // namespace sigmaq
