sigmaq_room(solver
  SOURCES checkpoint.cpp checkpoint_1.cpp checkpoint_folder.cpp local_vectors.cpp memory_plan.cpp model_trust.cpp
          problem.cpp products.cpp sector_model.cpp solver.cpp state_vectors.cpp
  USES sigmaq_jobs sigmaq_davidson sigmaq_vectors sigmaq_density)
