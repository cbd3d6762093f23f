# Long vectors, or some rows of them, that lie in this process or in its scratch files.
sigmaq_room(vectors
  SOURCES local_algebra.cpp passes.cpp stored_vector.cpp
  USES sigmaq_support sigmaq_algebra sigmaq_simd OpenMP::OpenMP_CXX)
set_target_properties(sigmaq_vectors PROPERTIES UNITY_BUILD ON)
