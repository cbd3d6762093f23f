# Eigenvalues of an operator: no determinants, files or sockets.
sigmaq_room(davidson
  SOURCES davidson.cpp long_vector.cpp passes.cpp preconditioner.cpp root_search.cpp search_space.cpp
          small_matrices.cpp
  USES sigmaq_support sigmaq_simd Eigen3::Eigen OpenMP::OpenMP_CXX)
target_compile_definitions(sigmaq_davidson PUBLIC EIGEN_DONT_PARALLELIZE)
# One unit, because each file would otherwise compile Eigen's products again.
set_target_properties(sigmaq_davidson PROPERTIES UNITY_BUILD ON)
