# Long vectors that lie in this process, or in its scratch files.
sigmaq_room(vectors
  SOURCES local_space.cpp passes.cpp stored_vector.cpp
  USES sigmaq_davidson sigmaq_simd)
set_target_properties(sigmaq_vectors PROPERTIES UNITY_BUILD ON)
