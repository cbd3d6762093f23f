#include "common/jobs/qmc_job.h"

#include <omp.h>

#include <algorithm>
#include <cmath>

#include "common/jobs/qmc_stream.h"
#include "common/support/errors.h"

namespace sigmaq {
namespace {

class QmcWorker : public Worker {
 public:
  QmcWorker(const qmc::TrialFunction& trial, std::vector<QmcSeries> series, int threads)
      : plan_{qmc::prepare_model(trial), std::move(series), trial.electrons(), threads} {}

  void begin_round(ByteView /*input*/) override { refuse_rounds(); }
  std::size_t result_size(UnitRange /*units*/) const override { refuse_rounds(); }
  void run(UnitRange /*units*/, std::span<std::byte> /*result*/) override { refuse_rounds(); }

  std::unique_ptr<Stream> open_stream(ByteView bytes, std::uint64_t id) override {
    ByteReader reader(bytes);
    QmcStart start{reader.get<std::uint64_t>(), reader.get<std::uint64_t>(),
                   reader.get_array<std::uint64_t>(), reader.get_array<double>()};
    return open_qmc_stream(plan_, std::move(start), id);
  }

 private:
  [[noreturn]] static void refuse_rounds() { throw std::runtime_error("a QMC job has no rounds"); }

  SamplingPlan plan_;
};

}  // namespace

QmcSeries series_of(const qmc::Parameters& parameters) {
  constexpr double kStepsOfAStride = 16, kTimeOfAStride = 0.16, kTimeOfABlock = 2;  // the first two at most
  constexpr std::uint64_t kVmcStrides = 4;
  if (parameters.method == qmc::Method::kVmc) return {parameters, kVmcStrides};
  const double stride = std::min(kStepsOfAStride * parameters.time_step, kTimeOfAStride);
  return {parameters, std::uint64_t(std::ceil(kTimeOfABlock / stride))};
}

JobDefinition qmc_job(const qmc::TrialFunction& trial, std::span<const QmcSeries> series) {
  JobDefinition job{std::string(kQmcKind), {qmc::encode(trial)}};
  for (const QmcSeries& each : series) {
    ByteWriter writer;
    writer.put_array(qmc::encode(each.parameters));
    writer.put(each.block_strides);
    job.blobs.push_back(writer.take());
  }
  return job;
}

Bytes encode(const QmcStart& start) {
  ByteWriter writer;
  writer.put(start.seed);
  writer.put(start.session);
  writer.put_array(start.blocks);
  writer.put_array(start.walkers);
  return writer.take();
}

Bytes encode(const QmcParcel& parcel) {
  if (parcel.records.empty() && parcel.walkers.empty()) return {};
  ByteWriter writer;
  writer.put_array(encode(parcel.records));
  writer.put_array(parcel.walkers);
  return writer.take();
}

QmcParcel decode_parcels(ByteView bytes, std::size_t series, int electrons) {
  QmcParcel all;
  while (!bytes.empty()) {
    ByteReader reader(bytes);
    const ByteView records = reader.view_array<std::byte>();
    const std::vector<double> walkers = reader.get_array<double>();
    if (walkers.size() % (3 * electrons) != 0 ||
        !std::ranges::all_of(walkers, [](double coordinate) { return std::isfinite(coordinate); }))
      throw std::runtime_error("a walker does not fit the trial function");
    std::ranges::copy(decode_records(records, series), std::back_inserter(all.records));
    all.walkers.insert(all.walkers.end(), walkers.begin(), walkers.end());
    bytes = bytes.subspan(2 * sizeof(std::uint64_t) + records.size() + std::span(walkers).size_bytes());
  }
  return all;
}

void require_room_for_walkers(int electrons, std::span<const QmcSeries> series, const Resources& resources) {
  // A worker also holds a copy of one population, while it reconfigures it.
  const double bytes = double(resources.threads) * double(series.size() + 1) * series[0].parameters.walkers *
                       (3 * electrons + 3) * sizeof(double);
  if (bytes > double(resources.memory))
    throw InputError("the walkers need {}, and {} are allowed: use fewer --walkers", format_bytes(bytes),
                     format_bytes(double(resources.memory)));
}

std::unique_ptr<Worker> make_qmc_worker(std::span<const ByteView> blobs, const Resources& resources) {
  if (blobs.size() < 2) throw std::runtime_error("a QMC job needs a trial function and parameters");
  std::vector<QmcSeries> series;
  for (const ByteView blob : blobs.subspan(1)) {
    ByteReader reader(blob);
    series.push_back({qmc::decode_parameters(reader.view_array<std::byte>()), reader.get<std::uint64_t>()});
    if (series.back().block_strides == 0) throw std::runtime_error("a QMC job's blocks have no length");
  }
  omp_set_num_threads(resources.threads);
  const qmc::TrialFunction trial = qmc::decode_trial_function(blobs[0]);
  require_room_for_walkers(trial.electrons(), series, resources);
  return std::make_unique<QmcWorker>(trial, std::move(series), resources.threads);
}

}  // namespace sigmaq
