#pragma once

#include "common/jobs/executor.h"
#include "common/jobs/qmc_blocks.h"
#include "common/qmc/population.h"

namespace sigmaq {

// The open-ended job kind of quantum Monte Carlo. Each thread is a worker, with one population for each
// series, and gives them a block in turn.
constexpr std::string_view kQmcKind = "qmc-2";

struct QmcSeries {
  double time_step = qmc::kUsualTimeStep;
  std::uint64_t block_strides = 4;  // VMC's

  static auto fields(auto& m) { return std::tie(m.time_step, m.block_strides); }
};

// With blocks about as long as the walkers' memory.
QmcSeries dmc_series(double time_step);

struct QmcSampling {
  qmc::Parameters parameters;
  std::vector<QmcSeries> series;  // by rising time step

  static auto fields(auto& m) { return std::tie(m.parameters, m.series); }
  bool is_dmc() const { return parameters.method == qmc::Method::kDmc; }
};

// Throws InputError for values out of range.
void check(const QmcSampling& sampling);

JobDefinition qmc_job(const qmc::TrialFunction& trial, const QmcSampling& sampling);
std::unique_ptr<Worker> make_qmc_worker(std::span<const ByteView> blobs, const Resources& resources);

// The job in one process.
struct SamplingPlan : QmcSampling {
  std::shared_ptr<const qmc::Model> model;
  int threads = 1;
};

// What the plan's populations leave of `memory`, beside all that this thread's budget holds. Throws
// TooLittleMemory unless they fit, and so does the work that comes before them.
double require_room(const SamplingPlan& plan, std::size_t memory, double for_earlier_work = 0);

struct QmcStart {
  std::uint64_t seed = 0;
  std::uint64_t session = 0;
  std::vector<std::uint64_t> blocks;  // of each series, after which the stream's threads end; or none
  std::vector<double> walkers;

  static auto fields(auto& m) { return std::tie(m.seed, m.session, m.blocks, m.walkers); }
};

// The seed, the session, `id`, the thread and the time step together name a population's random numbers.
std::unique_ptr<Stream> open_qmc_stream(const SamplingPlan& plan, QmcStart start, std::uint64_t id);

}  // namespace sigmaq
