#pragma once

#include "common/jobs/qmc_job.h"
#include "common/qmc/population.h"

namespace sigmaq {

struct SamplingPlan {
  std::shared_ptr<const qmc::Model> model;
  std::vector<QmcSeries> series;
  int electrons = 0;
  int threads = 1;
};

// The seed, the session, `id`, the thread and the time step together name a population's random numbers.
std::unique_ptr<Stream> open_qmc_stream(const SamplingPlan& plan, QmcStart start, std::uint64_t id);

}  // namespace sigmaq
