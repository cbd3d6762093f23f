sigmaq_test(sigma SOURCES kernel_test.cpp USES sigmaq_sigma PkgConfig::highway)
# Some cases use more threads than there are cores.
set_tests_properties(sigma PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)
