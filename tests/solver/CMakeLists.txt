sigmaq_test(solver SOURCES checkpoint_test.cpp device_test.cpp division_test.cpp model_trust_test.cpp resident_test.cpp
  USES sigmaq_solver)
add_dependencies(solver_test sigmaq-emulated)
