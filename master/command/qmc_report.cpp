#include "master/command/qmc_report.h"

#include <nlohmann/json.hpp>

namespace sigmaq {
namespace {

using QmcJson = nlohmann::ordered_json;

std::string with_error(const Estimate& estimate) {
  if (!(estimate.error >= 0)) return fmt::format("{:>14}", "too few blocks");
  const int decimals = estimate.error > 0 && estimate.error < 1e-5 ? 8 : 6;
  return fmt::format("{:14.{}f} +/- {:.{}f}", estimate.mean, decimals, estimate.error, decimals);
}

std::string series_table(const QmcResult& result) {
  std::string text = fmt::format("\n{:>9} {:>10} {:>14}\n", "time step", "blocks", "energy");
  for (const SeriesResult& series : result.series)
    text += fmt::format("{:>9} {:>10} {}\n", series.time_step, series.blocks, with_error(series.of[kEnergy]));
  if (!result.fit) return text;
  text +=
      fmt::format("\nextrapolated to time step 0 by a {}", result.fit->degree() == 1 ? "line" : "parabola");
  if (result.fit->freedom > 0)
    text +=
        fmt::format("; chi^2 = {:.1f}, where {} is expected", result.fit->chi_squared, result.fit->freedom);
  return text + '\n';
}

QmcJson json_of(const Averages& averages) {
  const auto& of = averages.of;
  QmcJson json = {{"energy", of[kEnergy].mean},
                  {"error", of[kEnergy].error},
                  {"error_is_reliable", of[kEnergy].is_reliable},
                  {"blocks", averages.blocks},
                  {"samples", averages.samples}};
  for (const Property property : {kVariance, kKinetic, kPotential}) {
    const std::string name(kPropertyNames[property]);
    json[name] = of[property].mean;
    json[name + "_error"] = of[property].error;
  }
  json["dipole"] = {of[kDipoleX].mean, of[kDipoleY].mean, of[kDipoleZ].mean};
  json["dipole_error"] = {of[kDipoleX].error, of[kDipoleY].error, of[kDipoleZ].error};
  json["acceptance"] = of[kAcceptance].mean;
  return json;
}

}  // namespace

std::string qmc_text(const QmcResult& result) {
  const RunDescription& run = result.description;
  std::string method = run.is_dmc() ? "DMC" : "VMC";
  if (run.is_dmc() && result.series.size() == 1)
    method += fmt::format(" at time step {}", run.series[0].time_step);
  std::string text =
      fmt::format("{}\n{}: {} blocks, {:.3g} samples; workers: {}, of {} walkers each\n", run.title, method,
                  result.blocks, double(result.samples), result.workers, run.parameters.walkers);
  if (result.series.size() > 1) text += series_table(result);
  if (!result.has_energy()) return text;
  text += '\n';
  for (int property = kEnergy; property < kProperties; ++property)
    text += fmt::format("{:<10} {}\n", kPropertyNames[property], with_error(result.of[property]));
  return text +
         (run.is_dmc() ? "\nAtomic units. All but the energy are mixed estimates.\n" : "\nAtomic units.\n");
}

std::string qmc_json(const QmcResult& result) {
  QmcJson json = json_of(result);
  json["method"] = name_of(result.description.parameters.method);
  json["walkers"] = result.description.parameters.walkers;
  json["workers"] = result.workers;
  for (const SeriesResult& series : result.series) {
    QmcJson own = {{"time_step", result.description.is_dmc() ? QmcJson(series.time_step) : QmcJson()},
                   {"dropped_blocks", std::uint64_t(series.dropped.blocks)}};
    own.update(json_of(series));
    json["series"].push_back(own);
  }
  json["fit"] = result.fit ? QmcJson{{"coefficients", result.fit->coefficients},
                                     {"errors", result.fit->errors},
                                     {"chi_squared", result.fit->chi_squared}}
                           : QmcJson();
  if (const auto& session = result.session)
    json.update(QmcJson{{"converged", result.why_not.empty()},
                        {"stopped_by", session->stopped_by},
                        {"seed", session->seed},
                        {"run_dir", session->run_dir.string()},
                        {"seconds", {{"total", session->seconds}, {"sampling", session->sampling_seconds}}}});
  return json.dump(2, ' ', false, QmcJson::error_handler_t::replace) + '\n';
}

}  // namespace sigmaq
