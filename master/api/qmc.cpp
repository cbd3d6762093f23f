#include "master/api/call.h"
#include "master/api/determinants.h"
#include "master/driver/qmc_calculation.h"

namespace sigmaq::api {
namespace {

QmcRequest qmc_request_of(const std::filesystem::path& file, QmcOptions& options) {
  QmcRequest request{.method = options.method,
                     .walkers = options.walkers,
                     .seed = options.seed,
                     .time_step = options.time_step,
                     .extrapolate = options.extrapolate,
                     .warm_up = options.warm_up,
                     .weight_memory = options.weight_memory,
                     .error = options.error,
                     .time = options.time,
                     .blocks = options.blocks,
                     .trial = {file, {}, options.state, options.max_determinants, options.nonorthogonal},
                     .jastrow = options.jastrow,
                     .no_optimise = options.no_optimise,
                     .no_cusp = options.no_cusp,
                     .jastrow_from = options.jastrow_from,
                     .run_dir = options.run_dir,
                     .fit = {options.fit}};
  if (!options.wave_function) return request;
  if (auto* states = std::get_if<WaveFunction>(&*options.wave_function)) {
    check_wave_function(*states);
    check_distinct(states->determinants);
    request.trial.wave_function = listed(std::move(*states));
  } else {
    request.trial.wave_function = std::get<std::filesystem::path>(*options.wave_function);
  }
  return request;
}

QmcMeans means_of(const Averages& averages, double time_step) {
  const auto mean = [&](Property property) {
    return Estimate{averages.of[property].mean, averages.of[property].error};
  };
  return {.time_step = time_step,
          .energy = mean(kEnergy),
          .variance = mean(kVariance),
          .kinetic = mean(kKinetic),
          .potential = mean(kPotential),
          .acceptance = mean(kAcceptance),
          .dipole = {mean(kDipoleX), mean(kDipoleY), mean(kDipoleZ)},
          .error_is_reliable = averages.of[kEnergy].is_reliable,
          .blocks = averages.blocks,
          .samples = averages.samples,
          .workers = averages.workers};
}

QmcResult qmc_result_of(const sigmaq::QmcResult& found) {
  QmcResult result{means_of(found, 0), found.why_not.empty(), found.why_not.text()};
  for (const SeriesResult& series : found.series)
    result.series.push_back(means_of(series, found.description.is_dmc() ? series.time_step : 0));
  if (result.series.size() == 1) result.time_step = result.series[0].time_step;
  for (int power = 0; found.fit && power <= found.fit->degree(); ++power)
    result.fit.push_back({found.fit->coefficients[power], found.fit->errors[power]});
  if (!found.session) return result;
  result.stopped_by = found.session->stopped_by;
  result.seed = found.session->seed;
  result.run_dir = found.session->run_dir;
  return result;
}

QmcResult call_qmc(const Machines& machines, const std::function<sigmaq::QmcResult(const Run&)>& body) try {
  return reporting_bad_input(
      [&] { return qmc_result_of(body(Call(machines, {}, Run::Purpose::kSampling).run())); });
} catch (const Stopped& stop) {
  return {means_of({}, 0), false, stop.what()};
}

}  // namespace

QmcResult qmc(const std::filesystem::path& file, QmcOptions options) {
  return call_qmc(options.machines,
                  [&](const Run& run) { return QmcCalculation(qmc_request_of(file, options), run).run(); });
}

QmcResult qmc_result(const std::vector<std::filesystem::path>& run_dirs, std::optional<std::string> fit,
                     std::optional<std::uint64_t> skip, const Machines& machines) {
  return call_qmc(machines, [&](const Run& run) {
    return sigmaq::qmc_result(run_dirs, {fit}, skip, run.workplace().monitor);
  });
}

}  // namespace sigmaq::api
