#include "common/jobs/qmc_job.h"

#include <algorithm>
#include <cmath>

namespace sigmaq {
namespace {

constexpr double kStepsOfAStride = 16, kTimeOfAStride = 0.16, kTimeOfABlock = 2;  // the first two at most

class QmcWorker : public Worker {
 public:
  explicit QmcWorker(SamplingPlan plan) : plan_(std::move(plan)) {}

  std::unique_ptr<Stream> open_stream(ByteView start, std::uint64_t id) override {
    return open_qmc_stream(plan_, ByteReader(start).get<QmcStart>(), id);
  }

 private:
  SamplingPlan plan_;
};

}  // namespace

QmcSeries dmc_series(double time_step) {
  require_range({"time_step"}, time_step, 1e-6, 1.0);
  const double stride = std::min(kStepsOfAStride * time_step, kTimeOfAStride);
  return {time_step, std::uint64_t(std::ceil(kTimeOfABlock / stride))};
}

void check(const QmcSampling& sampling) {
  constexpr std::size_t kMostTimeSteps = 16;
  const auto& [parameters, series] = sampling;
  // The carried weights of a smaller population scatter too widely to remove its bias.
  require_range<std::uint64_t>({"walkers"}, parameters.walkers, sampling.is_dmc() ? 8 : 1, 1'000'000);
  require_range({"warm_up"}, parameters.warm_up, 0.0, 1e6);
  require_range({"weight_memory"}, parameters.weight_memory, 0.0, 100.0);
  if (series.empty() || series.size() > kMostTimeSteps ||
      std::ranges::adjacent_find(series, std::greater_equal(), &QmcSeries::time_step) != series.end())
    throw InputError("{} takes at most {} values, each once", Setting{"time_step"}, kMostTimeSteps);
  for (const auto& [time_step, strides] : series)
    if (parameters.method > qmc::Method::kDmc || !(time_step > 0) || strides == 0 || strides > UINT32_MAX)
      throw InputError("the method, a time step or the length of a block is impossible");
}

JobDefinition qmc_job(const qmc::TrialFunction& trial, const QmcSampling& sampling) {
  return {std::string(kQmcKind), {qmc::encode(trial), bytes_of_values(sampling)}};
}

double require_room(const SamplingPlan& plan, std::size_t memory, double for_earlier_work) {
  const double walkers = double(plan.parameters.walkers * (plan.model->coordinates() + 2) * sizeof(double));
  const double population = walkers + qmc::memory_of_batch(*plan.model);
  double worker = plan.is_dmc() ? walkers : 0;  // the copy from which it reconfigures a population
  for (const QmcSeries& series : plan.series)   // the growth of each stride is remembered for a while
    worker +=
        population + plan.parameters.weight_memory / (kStepsOfAStride * series.time_step) * sizeof(double);
  const double needed = memory_used() + std::max(plan.threads * worker, for_earlier_work);
  if (needed > double(memory))
    throw TooLittleMemory("the run needs {} of memory and {} are allowed: use fewer {} or {}, or raise {}",
                          format_bytes(needed), format_bytes(double(memory)), Setting{"walkers"},
                          Setting{"threads"}, Setting{"memory"});
  return double(memory) - memory_used() - plan.threads * worker;
}

std::unique_ptr<Worker> make_qmc_worker(std::span<const ByteView> blobs, const Resources& resources) {
  if (blobs.size() != 2) throw std::runtime_error("a QMC job needs a trial function and parameters");
  const SamplingPlan plan{ByteReader(blobs[1]).get<QmcSampling>(),
                          qmc::prepare_model(qmc::decode_trial_function(blobs[0])), resources.threads};
  check(plan);
  require_room(plan, resources.memory);
  return std::make_unique<QmcWorker>(plan);
}

}  // namespace sigmaq
