#include "master/command/qmc_command.h"

#include <boost/algorithm/string/predicate.hpp>
#include <csignal>

#include "common/cli/progress.h"
#include "master/command/qmc_report.h"
#include "master/command/result_files.h"
#include "master/driver/destinations.h"
#include "master/driver/qmc_calculation.h"

namespace sigmaq {
namespace {

using Paths = std::vector<std::filesystem::path>;
using Outputs = std::vector<std::pair<std::filesystem::path, decltype(&qmc_text)>>;

constexpr const char* kDirectories = "directory...";

Paths directories_in(const options::variables_map& given) {
  if (given.count(kDirectories) == 0) return {};
  const auto& words = given[kDirectories].as<std::vector<std::string>>();
  return {words.begin(), words.end()};
}

// They must spare the inputs, and the files of the runs.
Outputs claim_outputs(const options::variables_map& given, Paths run_dirs = {}) {
  Destinations destinations;
  for (const char* name : {"file", "wave-function", "job-file"})
    if (const auto input = path_option(given, name)) destinations.add_input(*input);
  for (const char* name : {"run-dir", "jastrow-from"})
    if (const auto folder = path_option(given, name)) run_dirs.push_back(*folder);
  for (const std::filesystem::path& folder : run_dirs)
    for (const auto name : {kLogName, kTrialName, kPoolName}) destinations.add_input(folder / name);
  Outputs outputs;
  for (const auto& [name, text] : {std::pair("json", &qmc_json),
                                   {"csv", &history_csv},
                                   {"blocks-csv", &blocks_csv},
                                   {"plot", &convergence_svg},
                                   {"fit-plot", &extrapolation_svg}}) {
    const auto path = path_option(given, name);
    if (!path) continue;
    if (boost::ends_with(name, "plot") && path->has_extension() &&
        !boost::iequals(path->extension().string(), ".svg"))
      throw InputError("{}: plots are SVG, so the name should end in .svg", path->string());
    destinations.claim_file({name}, *path);
    outputs.emplace_back(*path, text);
  }
  if (std::ranges::none_of(outputs, [](const auto& output) { return output.first == "-"; }))
    outputs.emplace(outputs.begin(), "-", &qmc_text);
  return outputs;
}

// Results may go into the run's folder, which is therefore made first.
Outputs claim_outputs_of_run(const options::variables_map& given) {
  const auto run_dir = path_option(given, "run-dir");
  std::error_code ignored;
  const bool is_new = run_dir && create_directories(*run_dir, ignored);
  try {
    return claim_outputs(given);
  } catch (const InputError&) {
    if (is_new) remove(*run_dir, ignored);
    throw;
  }
}

int present(const QmcResult& result, const Outputs& outputs) {
  end_progress();
  std::vector<std::function<void()>> writers;
  for (const auto& output : outputs)
    writers.emplace_back([&] { write_result(output.first, output.second(result)); });
  write_each(writers);
  if (result.why_not.empty()) return kExitSuccess;
  if (!result.session) throw Stopped("{}", result.why_not);
  throw Stopped("{}; the same command with --run-dir {} goes on", result.why_not,
                result.session->run_dir.string());
}

}  // namespace

int qmc_command(std::span<char* const> arguments) {
  const auto given =
      parse_options(arguments,
                    "Usage: sigmaq qmc FILE --method vmc|dmc [options]\n\nRuns quantum Monte Carlo on "
                    "the wave function of a TREXIO file.",
                    qmc_options(), "file");
  if (!given) return kExitSuccess;
  const Machines machines{.threads = number_option<int>(*given, "threads"),
                          .memory = memory_option(*given),
                          .job_file = path_option(*given, "job-file"),
                          .local_work = given->count("no-local-work") == 0};
  exit_at_once_on_stop_signals();
  if (machines.job_file) tune_process_for_transfers();
  std::function<bool()> signalled = [] { return false; };
  const Run run(machines, terminal_monitor([&] { return signalled(); }), "", Run::Purpose::kSampling);
  QmcCalculation calculation(parse_qmc_request(*given), run);
  const Outputs outputs = claim_outputs_of_run(*given);
  signalled = catch_stop_signals();
  return present(calculation.run(), outputs);
}

int qmc_result_command(std::span<char* const> arguments) {
  options::options_description described = qmc_result_options();
  described.add_options()("skip", value_named("N"),
                          "drop the first N blocks of each worker (default: as long as they drift)");
  const auto given =
      parse_options(arguments,
                    "Usage: sigmaq qmc-result DIR [DIR ...] [options]\n\nShows the means of a QMC run, "
                    "also while it goes on. Several runs of one\ntrial function are taken together, and "
                    "different time steps are extrapolated to 0.",
                    described, kDirectories);
  if (!given) return kExitSuccess;
  std::signal(SIGPIPE, SIG_IGN);  // a note that nobody reads must not cost the files
  const Paths run_dirs = directories_in(*given);
  const Outputs outputs = claim_outputs(*given, run_dirs);
  const auto skip = number_option<std::uint64_t>(*given, "skip");
  return present(qmc_result(run_dirs, parse_fit(*given), skip, terminal_monitor()), outputs);
}

int qmc_merge_command(std::span<char* const> arguments) {
  const auto given =
      parse_options(arguments,
                    "Usage: sigmaq qmc-merge INTO FROM [FROM ...]\n\nAdds the blocks of QMC runs to "
                    "another, or to a new directory. Blocks that it has\nalready are counted once.",
                    {"Options"}, kDirectories);
  if (!given) return kExitSuccess;
  const Paths folders = directories_in(*given);
  if (folders.size() < 2)
    throw InputError("name the directory to merge into, and then the others (see --help)");
  const auto merged = qmc_merge(folders[0], std::span(folders).subspan(1), terminal_monitor());
  for (std::size_t k = 0; k < merged.size(); ++k)
    write_result("-", fmt::format("{}: {} records added, and {} that were there already\n",
                                  folders[k + 1].string(), merged[k].added, merged[k].repeated));
  return kExitSuccess;
}

}  // namespace sigmaq
