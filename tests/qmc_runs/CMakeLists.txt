sigmaq_test(qmc_runs
  SOURCES analysis_test.cpp reblocking_test.cpp run_description_test.cpp run_directory_test.cpp
  USES sigmaq_qmc_runs)
target_compile_definitions(qmc_runs_test PRIVATE SIGMAQ_STORED_RUNS="${PROJECT_SOURCE_DIR}/tests/system/stored/qmc-run-1")
