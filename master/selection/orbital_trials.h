#pragma once

#include "master/selection/mean_field_starts.h"
#include "master/selection/orbital_plan.h"
#include "master/selection/selector.h"

namespace sigmaq {

// For a selection that should end at that size.
OrbitalFacts orbital_facts(const SelectionTask& task, double determinants);
OrbitalPlan plan_for(const SelectionTask& task, const MeanFieldStarts& mean_fields, double determinants);

// Adds to the evidence in `state`, if size_of_check_in_local_orbitals calls for that. Throws Stopped.
void check_in_local_orbitals(const SelectionTask& task, const MeanFieldStarts& mean_fields,
                             double determinants, SelectionState& state);

struct ChosenOrbitals {
  SelectionOrbitals orbitals;
  SelectionProblem problem;                    // in those
  std::vector<StartingConfigurations> starts;  // of the trial that won
};

// Lets sets of orbitals compete in small selections, and optimises them. It goes on from the trials in
// `state`, if there are any, and adds to its evidence. Throws Stopped.
ChosenOrbitals choose_orbitals(const SelectionTask& task, const MeanFieldStarts& mean_fields,
                               const OrbitalPlan& plan, SelectionState& state);

}  // namespace sigmaq
