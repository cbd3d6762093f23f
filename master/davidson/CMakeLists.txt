# Eigenvalues of an operator: no determinants, files, sockets or long arrays.
sigmaq_room(davidson
  SOURCES davidson.cpp preconditioner.cpp probe.cpp root_search.cpp search_plan.cpp search_sizes.cpp
          search_space.cpp
  USES sigmaq_vectors)
# One unit, because each file would otherwise compile Eigen's products again.
set_target_properties(sigmaq_davidson PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
