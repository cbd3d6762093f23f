sigmaq_test(solver SOURCES checkpoint_test.cpp model_trust_test.cpp sigma_job_test.cpp USES sigmaq_solver)
