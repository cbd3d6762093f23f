sigmaq_room(jobs
  SOURCES chemistry_blobs.cpp density_job.cpp kinds.cpp local_executor.cpp perturbation_job.cpp qmc_blocks.cpp
          qmc_job.cpp qmc_stream.cpp shard_job.cpp shard_products.cpp shard_vectors.cpp
  USES sigmaq_support sigmaq_device sigmaq_selection sigmaq_qmc Threads::Threads)
