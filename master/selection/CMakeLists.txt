sigmaq_room(selector
  SOURCES evidence.cpp extrapolation.cpp first_spaces.cpp growth.cpp guard_states.cpp irrep_solver.cpp
          irrep_space.cpp mean_field_starts.cpp orbital_optimiser.cpp orbital_plan.cpp orbital_trials.cpp
          perturber.cpp selection.cpp selection_checkpoint.cpp selection_checkpoint_old.cpp
          selection_problem.cpp selector.cpp step_plan.cpp
  USES sigmaq_solver sigmaq_density sigmaq_orbitals)
set_target_properties(sigmaq_selector PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 6)
