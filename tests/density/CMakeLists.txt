sigmaq_test(density SOURCES density_test.cpp natural_orbitals_test.cpp USES sigmaq_density PkgConfig::highway)
# Some cases use more threads than there are cores.
set_tests_properties(density PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)
