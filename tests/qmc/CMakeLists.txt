sigmaq_test(qmc
  SOURCES kernel_test.cpp sampling_test.cpp trial_function_test.cpp
  USES sigmaq_qmc Eigen3::Eigen PkgConfig::highway)
