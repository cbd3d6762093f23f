sigmaq_room(solver
  SOURCES checkpoint.cpp checkpoint_1.cpp checkpoint_folder.cpp device_vectors.cpp held_vectors.cpp
          local_vectors.cpp logged_densities.cpp logged_states.cpp memory_plan.cpp model_trust.cpp problem.cpp
          resident_vectors.cpp sector_model.cpp solver.cpp state_vectors.cpp
  USES sigmaq_resident sigmaq_density)
