#include "master/command/qmc_command.h"

#include <omp.h>

#include <cmath>
#include <csignal>

#include "common/cli/program.h"
#include "common/cli/progress.h"
#include "common/net/process.h"
#include "common/qmc/optimise.h"
#include "common/support/errors.h"
#include "common/support/stopwatch.h"
#include "master/command/qmc_charts.h"
#include "master/command/qmc_report.h"
#include "master/command/qmc_request.h"
#include "master/command/result_files.h"
#include "master/driver/destinations.h"

namespace sigmaq {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 4> kEndingNames{"error", "time", "blocks", "request"};

void check_outputs(const QmcOutputs& outputs, std::span<const fs::path> directories,
                   std::vector<fs::path> inputs) {
  for (const fs::path& directory : directories)
    std::ranges::copy(files_of_run(directory), std::back_inserter(inputs));
  Destinations destinations;
  for (const fs::path& input : inputs) destinations.add_input(input);
  for (const auto& [name, path] : {std::pair("json", outputs.json),
                                   {"csv", outputs.csv},
                                   {"blocks_csv", outputs.blocks_csv},
                                   {"plot", outputs.plot},
                                   {"fit_plot", outputs.fit_plot}})
    if (path) destinations.claim_file({name}, *path);
}

void check_fit(const QmcOutputs& outputs, std::size_t time_steps) {
  const int degree = outputs.analysis.degree.value_or(outputs.fit_plot ? 1 : 0);
  if (std::size_t(degree) >= time_steps)
    throw InputError("a {} fit needs {} time steps, and the run has {}", degree == 1 ? "linear" : "quadratic",
                     degree + 1, time_steps);
}

void write_outputs(const QmcOutputs& outputs, const std::string& title, const Ledger& ledger,
                   const QmcResult& result, const std::optional<QmcSessionFacts>& session) {
  for (const std::string& warning : qmc_warnings(result)) show_note("note: " + warning);
  const std::array files{outputs.json, outputs.csv, outputs.blocks_csv, outputs.plot, outputs.fit_plot};
  std::vector<std::function<void()>> writers;
  const auto add = [&](const std::optional<fs::path>& path, const auto& text) {
    if (path) writers.emplace_back([path, text] { write_result(*path, text()); });
  };
  if (std::ranges::count(files, fs::path("-")) == 0) add("-", [&] { return qmc_text(title, result); });
  const Histories histories =
      outputs.csv || outputs.plot ? history_of(ledger, result, /*energy_only=*/!outputs.csv) : Histories();
  add(outputs.json, [&] { return qmc_json(result, session); });
  add(outputs.csv, [&] { return history_csv(result, histories); });
  add(outputs.blocks_csv, [&] { return blocks_csv(ledger); });
  add(outputs.plot, [&] { return convergence_svg(result, histories); });
  add(outputs.fit_plot, [&] { return extrapolation_svg(result); });
  write_each(writers);
}

// Never an old one: its blocks would join a run that the user takes for new.
fs::path new_run_directory(const QmcRequest& request) {
  const fs::path file = absolute(request.trial.trexio).lexically_normal();
  const std::string stem = (file.has_filename() ? file : file.parent_path()).stem();
  for (int number = 1;; ++number) {
    fs::path folder = fmt::format("{}-{}-{}.qmc", stem, name_of(request.parameters.method), number);
    std::error_code error;
    if (create_directory(folder, error)) return folder;
    if (error && error != std::errc::file_exists)
      throw InputError("cannot make {}: {}; name another place with --run-dir", folder.string(),
                       error.message());
  }
}

TrialInput requested_trial(const QmcRequest& request) {
  TrialInput input = read_trial_function(request.trial);
  for (const std::string& note : input.notes) show_note("note: " + note);
  input.trial.corrects_cusps = request.corrects_cusps;
  input.trial.jastrow = {request.jastrow, {}};
  if (!request.jastrow_from) return input;
  qmc::TrialFunction lender = StoredRun::open(*request.jastrow_from).trial();
  if (const std::string differs = difference(lender, input.trial); !differs.empty())
    throw InputError("--jastrow-from {} is of another trial function: it has {}",
                     request.jastrow_from->string(), differs);
  input.trial = std::move(lender);
  return input;
}

// Returns how many steps of the optimisation are done.
int fit_jastrow(qmc::TrialFunction& trial, bool optimises, qmc::OptimisationOptions options) {
  int steps = 0;
  options.monitor = [&steps](const qmc::OptimisationStep& step) {
    steps = step.iteration;
    show_progress(
        double(step.iteration) / step.iterations,
        fmt::format("optimising the Jastrow factor, {} of {}: energy {:.5f} +/- {:.5f}, variance {:.4g}",
                    step.iteration, step.iterations, step.energy, step.error, step.variance));
  };
  trial.jastrow = optimises ? qmc::optimise_jastrow(trial, options) : qmc::default_jastrow(trial, options);
  return steps;
}

// The stored trial function is the one to go on with, since it has the optimised Jastrow factor.
qmc::TrialFunction trial_to_continue(const StoredRun& run, const RunDescription& wanted,
                                     const qmc::TrialFunction& trial, bool has_own_jastrow) {
  qmc::TrialFunction stored = run.trial();
  std::string differs = difference(run.description(), wanted, true);
  if (const std::string more = difference(stored, trial); !more.empty())
    differs += (differs.empty() ? "" : "; ") + more;
  if (differs.empty() && run.description().is_optimised != wanted.is_optimised)
    differs = wanted.is_optimised ? "--no-optimise" : "an optimised Jastrow factor";
  if (differs.empty() && has_own_jastrow && !have_same_jastrow(stored, trial))
    differs = "another Jastrow factor than --jastrow-from gives";
  if (!differs.empty())
    throw InputError("{} holds a different run: it has {}. Repeat its command, or name another --run-dir",
                     run.folder().string(), differs);
  return stored;
}

std::string title_of(const TrialInput& input, bool is_optimised) {
  const qmc::TrialFunction& trial = input.trial;
  std::string title = input.description + "; ";
  if (std::ranges::any_of(trial.nuclei, &qmc::Nucleus::is_bare))
    title += trial.corrects_cusps ? "cusp correction, " : "no cusp correction, ";
  if (trial.jastrow.terms == qmc::JastrowTerms::kNone) return title + "no Jastrow factor";
  return title + (is_optimised ? fmt::format("optimised {} Jastrow factor", name_of(trial.jastrow.terms))
                               : "default Jastrow factor");
}

qmc::TrialFunction begin_or_continue(RunDirectory& directory, const QmcRequest& request, TrialInput input,
                                     const qmc::OptimisationOptions& limits) {
  RunDescription wanted{
      title_of(input, request.optimises), {}, request.series_for(input.trial), request.optimises};
  if (request.jastrow_from) {
    const RunDescription lender = StoredRun::open(*request.jastrow_from).description();
    wanted.title = lender.title;
    wanted.is_optimised = lender.is_optimised;
  }
  if (directory.stored())
    return trial_to_continue(*directory.stored(), wanted, input.trial, request.jastrow_from.has_value());
  if (!request.jastrow_from) {
    const int steps = fit_jastrow(input.trial, request.optimises, limits);
    if (request.optimises && steps < qmc::kOptimisationSteps) {
      const std::string done = fmt::format("{} of {} steps", steps, qmc::kOptimisationSteps);
      wanted.title += fmt::format(" ({})", done);
      show_note(fmt::format(
          "note: half of --time was enough for {} of the optimisation; this run keeps that Jastrow factor",
          done));
    }
  }
  directory.begin(std::move(wanted), qmc::encode(input.trial));
  return std::move(input.trial);
}

// Empty if the run has what it was asked for.
std::string shortfall(const QmcResult& result, Ending ending, const StopConditions& until) {
  if (ending == Ending::kRequest) return "stopped on request";
  if (!result.has_energy()) return "the run ended before it had measured two blocks";
  if (!until.error || meets_target(result, *until.error)) return "";
  if (result.of[kEnergy].error <= *until.error) return "the run is too short to be sure of its error";
  return fmt::format("the error is {:.2g}, and not yet {}", result.of[kEnergy].error, *until.error);
}

// Results may go into the run's folder, which is therefore made first.
fs::path checked_run_directory(const QmcRequest& request) {
  std::vector<fs::path> directories, inputs{request.trial.trexio};
  for (const auto& directory : {request.run_directory, request.jastrow_from})
    if (directory) directories.push_back(*directory);
  for (const auto& input : {request.trial.wave_function, request.job_file})
    if (input) inputs.push_back(*input);
  std::error_code ignored;
  const bool is_new = request.run_directory && create_directories(*request.run_directory, ignored);
  try {
    check_outputs(request.outputs, directories, inputs);
  } catch (const InputError&) {
    if (is_new) remove(*request.run_directory, ignored);
    throw;
  }
  return request.run_directory ? *request.run_directory : new_run_directory(request);
}

}  // namespace

int qmc_command(std::span<char* const> arguments) {
  const Stopwatch clock;
  const auto request = parse_qmc_request(arguments);
  if (!request) return kExitSuccess;
  exit_at_once_on_stop_signals();
  omp_set_num_threads(request->resources.threads);
  std::optional<RemoteStream> remote;
  if (request->job_file) {
    tune_process_for_transfers();
    remote.emplace(*request->job_file, request->trial.trexio.filename(),
                   request->local_work ? request->resources.threads : 0);
  }
  TrialInput input = requested_trial(*request);
  const std::vector<QmcSeries> series = request->series_for(input.trial);
  check_fit(request->outputs, series.size());
  if (request->local_work) require_room_for_walkers(input.trial.electrons(), series, request->resources);
  const fs::path folder = checked_run_directory(*request);
  RunDirectory directory(folder);
  // Short enough for programs that read JSON numbers as doubles.
  const std::uint64_t seed = request->seed.value_or(random_id() >> 14);
  show_note(fmt::format("{} the run in {}, with seed {}", directory.stored() ? "continuing" : "keeping",
                        folder.string(), seed));

  const std::function<bool()> signalled = catch_stop_signals();
  const std::function<bool()> stop_requested = [&] {
    return signalled() || (remote && remote->is_asked_to_stop());
  };
  qmc::OptimisationOptions limits;
  limits.poll = [&] {
    if (stop_requested()) throw Stopped("stopped while the Jastrow factor was optimised");
  };
  limits.is_out_of_time = [&] { return 2 * clock.seconds() >= request->until.seconds.value_or(HUGE_VAL); };
  const qmc::TrialFunction trial = begin_or_continue(directory, *request, std::move(input), limits);
  const JobDefinition job = qmc_job(trial, directory.stored()->description().series);
  const auto worker =
      request->local_work
          ? make_qmc_worker(std::vector<ByteView>(job.blobs.begin(), job.blobs.end()), request->resources)
          : nullptr;
  const Stopwatch sampling;
  StopConditions until = request->until;
  if (until.seconds) *until.seconds -= clock.seconds();
  const Ending ending = sample(directory, job, trial.electrons(),
                               {until, seed, request->outputs.analysis.degree, worker.get(),
                                remote ? &*remote : nullptr, stop_requested});
  const double sampling_seconds = sampling.seconds();
  remote.reset();
  end_progress();

  const QmcResult result = analyse(directory.ledger(), request->outputs.analysis);
  const std::string why_not = shortfall(result, ending, request->until);
  write_outputs(request->outputs, directory.stored()->description().title, directory.ledger(), result,
                QmcSessionFacts{folder, seed, kEndingNames.at(std::size_t(ending)), why_not.empty(),
                                clock.seconds(), sampling_seconds});
  if (!why_not.empty())
    throw Stopped("{}; the same command with --run-dir {} goes on", why_not, folder.string());
  return kExitSuccess;
}

int qmc_result_command(std::span<char* const> arguments) {
  const auto request = parse_qmc_result_request(arguments);
  if (!request) return kExitSuccess;
  std::signal(SIGPIPE, SIG_IGN);
  check_outputs(request->outputs, request->directories, {});
  const StoredRun first = StoredRun::open(request->directories[0]);
  Ledger ledger;
  for (const fs::path& folder : request->directories) {
    const StoredRun run = StoredRun::open(folder);
    run.require_same_as(first, false);
    run.read_into(ledger);
  }
  check_fit(request->outputs, ledger.series().size());
  const QmcResult result = analyse(ledger, request->outputs.analysis);
  write_outputs(request->outputs, first.description().title, ledger, result, std::nullopt);
  if (!result.has_energy()) throw Stopped("there are too few blocks for an error bar");
  return kExitSuccess;
}

int qmc_merge_command(std::span<char* const> arguments) {
  const auto folders = parse_qmc_merge_request(arguments);
  if (!folders) return kExitSuccess;
  std::vector<StoredRun> sources;
  for (const fs::path& folder : std::span(*folders).subspan(1)) {
    sources.push_back(StoredRun::open(folder));
    sources.back().require_same_as(sources.front(), true);
  }
  RunDirectory directory(folders->front());
  for (const StoredRun& source : sources) {
    const RunDirectory::Merged merged = directory.merge(source);
    write_result("-", fmt::format("{}: {} records added, and {} that were there already\n",
                                  source.folder().string(), merged.added, merged.repeated));
  }
  return kExitSuccess;
}

}  // namespace sigmaq
