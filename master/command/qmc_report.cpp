#include "master/command/qmc_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "master/qmc/run_description.h"

namespace sigmaq {
namespace {

using QmcJson = nlohmann::ordered_json;

bool is_dmc(const QmcResult& result) { return result.series[0].parameters.method == qmc::Method::kDmc; }

std::string with_error(const Estimate& estimate) {
  if (!(estimate.error >= 0)) return fmt::format("{:>14}", "too few blocks");
  const int decimals = estimate.error > 0 && estimate.error < 1e-5 ? 8 : 6;
  return fmt::format("{:14.{}f} +/- {:.{}f}", estimate.mean, decimals, estimate.error, decimals);
}

std::uint64_t workers_of(const QmcResult& result) {
  return std::ranges::max_element(result.series, {}, &SeriesResult::workers)->workers;
}

std::string series_table(const QmcResult& result) {
  std::string text = fmt::format("\n{:>9} {:>10} {:>14}\n", "time step", "blocks", "energy");
  for (const SeriesResult& series : result.series)
    text += fmt::format("{:>9} {:>10} {}\n", series.parameters.time_step, series.blocks,
                        with_error(series.of[kEnergy]));
  if (!result.fit) return text;
  text +=
      fmt::format("\nextrapolated to time step 0 by a {}", result.fit->degree() == 1 ? "line" : "parabola");
  if (const int freedom = int(result.series.size()) - result.fit->degree() - 1; freedom > 0)
    text += fmt::format("; chi^2 = {:.1f}, where {} is expected", result.fit->chi_squared, freedom);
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

std::string qmc_text(const std::string& title, const QmcResult& result) {
  const qmc::Parameters& parameters = result.series[0].parameters;
  const std::string method = !is_dmc(result) ? "VMC"
                             : result.series.size() > 1
                                 ? "DMC"
                                 : fmt::format("DMC at time step {}", parameters.time_step);
  std::string text =
      fmt::format("{}\n{}: {} blocks, {:.3g} samples; workers: {}, of {} walkers each\n", title, method,
                  result.blocks, double(result.samples), workers_of(result), parameters.walkers);
  if (result.series.size() > 1) text += series_table(result);
  if (!result.has_energy()) return text;
  text += '\n';
  for (int property = kEnergy; property < kProperties; ++property)
    text += fmt::format("{:<10} {}\n", kPropertyNames[property], with_error(result.of[property]));
  return text +
         (is_dmc(result) ? "\nAtomic units. All but the energy are mixed estimates.\n" : "\nAtomic units.\n");
}

std::vector<std::string> qmc_warnings(const QmcResult& result) {
  std::vector<std::string> warnings;
  for (const SeriesResult& series : result.series) {
    const std::string where =
        result.series.size() > 1 ? fmt::format("at time step {}, ", series.parameters.time_step) : "";
    if (series.dropped.blocks > 0)
      warnings.push_back(
          fmt::format("{}the first {} blocks of each worker are dropped{}", where, series.dropped.blocks,
                      series.dropped.is_over ? " as warm-up" : ", and the energy may still be drifting"));
  }
  // A dipole forgets its past more slowly than the energy does.
  std::string unsure;
  for (int property = kEnergy; property < kAcceptance; ++property)
    if (!result.of[property].is_reliable) unsure += fmt::format(", {}", kPropertyNames[property]);
  if (result.has_energy() && !unsure.empty())
    warnings.push_back("the run is too short to be sure of its error bars" +
                       (result.of[kEnergy].is_reliable ? " for" + unsure.substr(1) : ""));
  if (result.fit) {
    const double freedom = double(result.series.size()) - result.fit->degree() - 1;
    if (freedom > 0 && result.fit->chi_squared > freedom + 5 * std::sqrt(2 * freedom))
      warnings.emplace_back("the extrapolation does not fit the energies: use smaller time steps");
  }
  return warnings;
}

std::string qmc_json(const QmcResult& result, const std::optional<QmcSessionFacts>& session) {
  QmcJson json = json_of(result);
  json["method"] = name_of(result.series[0].parameters.method);
  json["walkers"] = result.series[0].parameters.walkers;
  json["workers"] = workers_of(result);
  for (const SeriesResult& series : result.series) {
    QmcJson own = {{"time_step", is_dmc(result) ? QmcJson(series.parameters.time_step) : QmcJson()},
                   {"dropped_blocks", std::uint64_t(series.dropped.blocks)}};
    own.update(json_of(series));
    json["series"].push_back(own);
  }
  json["fit"] = result.fit ? QmcJson{{"coefficients", result.fit->coefficients},
                                     {"errors", result.fit->errors},
                                     {"chi_squared", result.fit->chi_squared}}
                           : QmcJson();
  if (session)
    json.update(
        QmcJson{{"converged", session->converged},
                {"stopped_by", session->ending},
                {"seed", session->seed},
                {"run_dir", session->run_directory},
                {"seconds", {{"total", session->total_seconds}, {"sampling", session->sampling_seconds}}}});
  return json.dump(2, ' ', false, QmcJson::error_handler_t::replace) + '\n';
}

}  // namespace sigmaq
