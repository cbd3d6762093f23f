# Dense matrices that are small beside the long vectors.
sigmaq_room(algebra SOURCES small_matrices.cpp USES Eigen3::Eigen)
target_compile_definitions(sigmaq_algebra PUBLIC EIGEN_DONT_PARALLELIZE)
