# Dense matrices that are small beside the long vectors.
sigmaq_room(algebra SOURCES lapack.cpp small_matrices.cpp
  USES Eigen3::Eigen
  PRIVATELY_USES OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
target_compile_definitions(sigmaq_algebra PUBLIC EIGEN_DONT_PARALLELIZE
  PRIVATE SIGMAQ_OPENBLAS_LIBRARY="libopenblas.so.0")
