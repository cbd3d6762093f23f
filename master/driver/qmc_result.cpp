#include "master/driver/qmc_result.h"

namespace sigmaq {
namespace {

void note_doubts(const Analysis& result, const Monitor& monitor) {
  for (const SeriesResult& series : result.series)
    if (series.dropped.blocks > 0)
      monitor.note({"note: {}the first {} blocks of each worker are dropped{}",
                    result.series.size() > 1 ? fmt::format("at time step {}, ", series.time_step) : "",
                    series.dropped.blocks,
                    series.dropped.is_over ? " as warm-up" : ", and the energy may still be drifting"});
  // A dipole forgets its past more slowly than the energy does.
  std::string unsure;
  for (int property = kEnergy; property < kAcceptance; ++property)
    if (!result.of[property].is_reliable) unsure += fmt::format(", {}", kPropertyNames[property]);
  if (result.has_energy() && !unsure.empty())
    monitor.note({"note: the run is too short to be sure of its error bars{}",
                  result.of[kEnergy].is_reliable ? " for" + unsure.substr(1) : ""});
  constexpr double kBeyondChance = 5;  // standard deviations of chi squared
  const double freedom = result.fit ? result.fit->freedom : 0;
  if (freedom > 0 && result.fit->chi_squared > freedom + kBeyondChance * std::sqrt(2 * freedom))
    monitor.note({"note: the extrapolation does not fit the energies: use smaller time steps"});
}

// All are of the same trial function.
std::vector<StoredRun> open_runs(std::span<const std::filesystem::path> run_dirs, bool will_share_directory,
                                 const Monitor& monitor) {
  if (run_dirs.empty()) throw InputError("name the directory of a run");
  std::vector<StoredRun> runs;
  for (const std::filesystem::path& folder : run_dirs) runs.push_back(StoredRun::open(folder));
  for (const StoredRun& run : runs) run.require_same_as(runs.front(), will_share_directory, monitor);
  return runs;
}

}  // namespace

QmcResult result_of(RunDescription description, Ledger ledger, const AnalysisOptions& options,
                    const Monitor& monitor) {
  QmcResult result{analyse(ledger, options), std::move(description), std::move(ledger)};
  note_doubts(result, monitor);
  if (!result.has_energy()) result.why_not = {"there are too few blocks for an error bar"};
  return result;
}

QmcResult qmc_result(std::span<const std::filesystem::path> run_dirs, const FitRequest& fit,
                     std::optional<std::uint64_t> skip, const Monitor& monitor) {
  const std::vector<StoredRun> runs = open_runs(run_dirs, false, monitor);
  Ledger ledger;
  for (const StoredRun& run : runs) run.read_into(ledger, monitor);
  const AnalysisOptions options{degree_of(fit, ledger.series().size()), skip};
  return result_of(runs.front().description(), std::move(ledger), options, monitor);
}

std::vector<RunDirectory::Merged> qmc_merge(const std::filesystem::path& into,
                                            std::span<const std::filesystem::path> run_dirs,
                                            const Monitor& monitor) {
  const std::vector<StoredRun> runs = open_runs(run_dirs, true, monitor);
  RunDirectory directory(into, monitor);
  std::vector<RunDirectory::Merged> merged(runs.size());
  std::ranges::transform(runs, merged.begin(),
                         [&](const StoredRun& run) { return directory.merge(run, monitor); });
  return merged;
}

}  // namespace sigmaq
