sigmaq_room(qmc_runs
  SOURCES analysis.cpp extrapolation.cpp ledger.cpp reblocking.cpp run_description.cpp run_directory.cpp
          run_log.cpp sampling.cpp
  USES sigmaq_jobs sigmaq_remote
  PRIVATELY_USES Eigen3::Eigen)
