# From a request to its result. The command, the C++ library and Python all come through here.
sigmaq_room(driver
  SOURCES calculation.cpp density_files.cpp destinations.cpp hamiltonian.cpp machines.cpp
          qmc_calculation.cpp qmc_request.cpp qmc_result.cpp request.cpp wave_functions.cpp
  USES sigmaq_formats sigmaq_qmc_runs sigmaq_remote sigmaq_selector)
set_target_properties(sigmaq_driver PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
