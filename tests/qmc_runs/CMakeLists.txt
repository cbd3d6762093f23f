sigmaq_test(qmc_runs
  SOURCES analysis_test.cpp reblocking_test.cpp run_description_test.cpp run_directory_test.cpp
  USES sigmaq_qmc_runs sigmaq_cli)
