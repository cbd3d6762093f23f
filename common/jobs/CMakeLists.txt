sigmaq_room(jobs
  SOURCES chemistry_blobs.cpp density_job.cpp kinds.cpp local_executor.cpp sigma_job.cpp trial_vectors.cpp
          qmc_blocks.cpp qmc_job.cpp qmc_stream.cpp
  USES sigmaq_support sigmaq_sigma sigmaq_qmc Threads::Threads)
