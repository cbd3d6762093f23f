sigmaq_room(selector
  SOURCES guard_states.cpp extrapolation.cpp first_spaces.cpp growth.cpp perturber.cpp selection.cpp
          selection_checkpoint.cpp selection_checkpoint_1.cpp selector.cpp irrep_space.cpp irrep_solver.cpp
  USES sigmaq_solver sigmaq_density)
