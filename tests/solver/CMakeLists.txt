sigmaq_test(solver SOURCES checkpoint_test.cpp division_test.cpp model_trust_test.cpp resident_test.cpp
  USES sigmaq_solver)
