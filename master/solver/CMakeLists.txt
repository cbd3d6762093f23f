sigmaq_room(solver
  SOURCES checkpoint.cpp checkpoint_folder.cpp memory_plan.cpp problem.cpp sector_model.cpp sector_operator.cpp solver.cpp
          state_vectors.cpp
  USES sigmaq_jobs sigmaq_davidson sigmaq_density)
