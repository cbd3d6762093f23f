#include "master/driver/qmc_request.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/algorithm/string.hpp>
#include <charconv>

namespace sigmaq {
namespace {

// The place of `given` among the names.
int choice_of(Setting setting, const std::string& given, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, boost::to_lower_copy(given));
  if (found == names.end())
    throw InputError("{} is '{}', but must be {}", setting, given,
                     fmt::format("{}", fmt::join(names, " or ")));
  return int(found - names.begin());
}

// "90", "10m", "1.5 h", "1h30m", "1:30:00" or, as for Slurm, "2-12:00:00". Not "1:30", which is minutes to
// some and hours to others.
std::optional<double> seconds_in(std::string text) {
  const std::vector<std::pair<std::string_view, double>> units{
      {"seconds", 1},  {"secs", 1},   {"minutes", 60}, {"mins", 60},
      {"hours", 3600}, {"hrs", 3600}, {"days", 86400}};
  boost::erase_all(text, " ");
  boost::to_lower(text);
  if (std::ranges::count(text, ':') == 2) {
    boost::replace_first(text, "-", "d");
    boost::replace_first(text, ":", "h");
    boost::replace_first(text, ":", "m");
    text += 's';
  }
  double seconds = 0;
  for (std::string_view rest = text; !rest.empty();) {
    double number = 0;
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), number);
    rest.remove_prefix(end - rest.begin());
    const std::string_view name = rest.substr(0, rest.find_first_of("0123456789."));
    const auto unit =
        std::ranges::find_if(units, [&](const auto& known) { return known.first.starts_with(name); });
    if (error != std::errc() || number < 0 || unit == units.end() ||
        (name.empty() && (seconds > 0 || !rest.empty())))
      return std::nullopt;
    seconds += number * unit->second;
    rest.remove_prefix(name.size());
  }
  return seconds > 0 && std::isfinite(seconds) ? std::optional(seconds) : std::nullopt;
}

}  // namespace

StopConditions stop_conditions_of(const QmcRequest& request) {
  constexpr double kDefaultError = 1e-3;
  constexpr std::uint64_t kFewestBlocks = 2, kMostBlocks = 1'000'000'000;  // an error bar needs two
  StopConditions until{request.error, request.time ? seconds_in(*request.time) : std::nullopt,
                       request.blocks};
  if (request.time && !until.seconds)
    throw InputError("{} is '{}', but must be like 30s, 10m, 2h, 1d or 1:30:00", Setting{"time"},
                     *request.time);
  if (until.error) require_positive({"error"}, *until.error);
  if (until.blocks) require_range({"blocks"}, *until.blocks, kFewestBlocks, kMostBlocks);
  if (!until.error && !until.seconds && !until.blocks) until.error = kDefaultError;
  return until;
}

qmc::JastrowTerms jastrow_terms_of(const QmcRequest& request) {
  if (request.no_optimise && request.jastrow_from)
    throw InputError("{} and {} exclude each other", Setting{"no_optimise"}, Setting{"jastrow_from"});
  return qmc::JastrowTerms(choice_of({"jastrow"}, request.jastrow.value_or("three-body"), kJastrowNames));
}

QmcSampling sampling_of(const QmcRequest& request, double default_time_step) {
  if (request.method.empty()) throw InputError("say {0} vmc or {0} dmc", Setting{"method"});
  const qmc::Parameters usual;
  QmcSampling sampling{{.method = qmc::Method(choice_of({"method"}, request.method, kMethodNames)),
                        .walkers = request.walkers.value_or(usual.walkers),
                        .warm_up = request.warm_up.value_or(usual.warm_up),
                        .weight_memory = request.weight_memory.value_or(usual.weight_memory)},
                       {}};
  for (const auto& [name, is_given] : {std::pair("time_step", !request.time_step.empty()),
                                       {"extrapolate", request.extrapolate},
                                       {"warm_up", request.warm_up.has_value()},
                                       {"weight_memory", request.weight_memory.has_value()}})
    if (is_given && !sampling.is_dmc())
      throw InputError("{} is for DMC only: VMC chooses its own steps, and has no error from them",
                       Setting{name});
  std::vector<double> steps = request.time_step.empty() ? std::vector{default_time_step} : request.time_step;
  if (request.extrapolate && steps.size() == 1) steps = {steps[0], 2 * steps[0], 4 * steps[0]};
  for (const double step : steps)
    sampling.series.push_back(sampling.is_dmc() ? dmc_series(step) : QmcSeries());
  std::ranges::sort(sampling.series, {}, &QmcSeries::time_step);
  check(sampling);
  return sampling;
}

std::optional<int> degree_of(const FitRequest& fit, std::size_t time_steps) {
  constexpr std::array<std::string_view, 2> kNames{"linear", "quadratic"};
  const int degree = 1 + choice_of({"fit"}, fit.polynomial.value_or("linear"), kNames);
  if ((fit.polynomial || fit.is_needed) && std::size_t(degree) >= time_steps)
    throw InputError("a {} fit needs {} time steps, and the run has {}", kNames[degree - 1], degree + 1,
                     time_steps);
  return fit.polynomial ? std::optional(degree) : std::nullopt;
}

}  // namespace sigmaq
