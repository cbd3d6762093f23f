#include "master/command/solve_command.h"

#include <omp.h>
#include <unistd.h>

#include <cmath>
#include <condition_variable>
#include <csignal>
#include <system_error>
#include <thread>

#include "common/formats/output.h"
#include "common/jobs/density_job.h"
#include "common/jobs/sigma_job.h"
#include "common/net/process.h"
#include "common/support/atomic_file.h"
#include "common/support/errors.h"
#include "common/support/program.h"
#include "common/support/progress.h"
#include "master/command/report.h"
#include "master/remote/remote_executor.h"

namespace sigmaq {
namespace {

// Residuals fall about geometrically, so their logarithm measures progress.
class ProgressMeter {
 public:
  explicit ProgressMeter(double tolerance) : tolerance_(tolerance) {}

  void show(const SolveProgress& progress) {
    if (progress.residual > largest_) largest_ = progress.residual, clock_ = Stopwatch();
    if (largest_ > tolerance_)
      fraction_ = std::min(1.0, std::log(largest_ / progress.residual) / std::log(largest_ / tolerance_));
    show_progress(fraction_, describe(progress));
  }

  std::optional<double> seconds_left() const {
    return fraction_ > 0 ? std::optional(clock_.seconds() * (1 - fraction_) / fraction_) : std::nullopt;
  }

 private:
  double tolerance_;
  double largest_ = 0;
  double fraction_ = 0;
  Stopwatch clock_;
};

// A stop is noticed between products, and one may take minutes. The checkpoint is whole at every moment, so
// after a short wait it is better to leave than to be killed.
std::jthread leave_if_slow_to_stop(const std::function<bool()>& stop_requested) {
  return std::jthread([stop_requested](const std::stop_token& finished) {
    constexpr std::chrono::milliseconds kLook(100);
    constexpr int kLooksOfGrace = 50;
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any waiting;
    for (int looks = 0; looks < kLooksOfGrace; looks += stop_requested() ? 1 : 0)
      if (waiting.wait_for(lock, finished, kLook, [&] { return finished.stop_requested(); })) return;
    show_note("sigmaq: not converged: stopped by a signal, in the middle of an iteration");
    _exit(kExitNotConverged);
  });
}

// A result must neither replace an input nor be lost for want of a folder.
void check_destinations(const Request& request) {
  for (const auto& [option, destination] :
       {std::pair("--json", request.json), std::pair("--output", request.output)}) {
    if (!destination || *destination == "-") continue;
    const bool is_output = option == std::string_view("--output");
    std::error_code absent;
    for (const auto& source :
         {Request::OptionalPath(request.input), request.determinants, request.alpha_strings,
          request.beta_strings, request.job_file, is_output ? std::nullopt : request.guess})
      if (source && std::filesystem::equivalent(*source, *destination, absent))
        throw InputError("{} would replace the input {}", option, source->string());
  }
  if (!request.json || *request.json == "-") return;
  if (request.output &&
      std::filesystem::weakly_canonical(*request.json) == std::filesystem::weakly_canonical(*request.output))
    throw InputError("--json and --output name the same file");
  try {
    if (!std::filesystem::is_fifo(*request.json)) AtomicFile trial(*request.json);
  } catch (const std::system_error& error) {
    throw InputError("{}", error.what());
  }
}

void write_results(const Request& request, const std::string& text,
                   const std::function<std::string()>& json) {
  const bool is_json_shown = request.json == "-";
  std::fputs((is_json_shown ? json() : text).c_str(), stdout);
  std::fflush(stdout);
  if (request.json && !is_json_shown)
    write_atomically(*request.json, std::as_bytes(std::span<const char>(json())));
}

// Asked last, so that a closed pipe loses no file.
int status_of_output() {
  if (std::ferror(stdout) != 0) throw std::runtime_error("cannot write to standard output");
  return kExitSuccess;
}

void show_input_notes(const Loaded& loaded) {
  for (const std::string& note : loaded.input.notes) show_note("note: " + note);
}

}  // namespace

int solve_command(std::span<char* const> arguments) {
  const Stopwatch clock;
  const auto request = parse_request(arguments,
                                     "Usage: sigmaq solve FILE [options]\n\nFinds the lowest states of FILE: "
                                     "an FCIDUMP (plain, gzip, or - for standard input) or TREXIO.");
  if (!request) return kExitSuccess;
  exit_at_once_on_stop_signals();
  omp_set_num_threads(request->resources.threads);
  // Results may go into the checkpoint's folder. If it cannot be made, the checkpoint says why.
  if (std::error_code ignored; request->checkpoint)
    std::filesystem::create_directories(*request->checkpoint, ignored);
  check_destinations(*request);

  Measurements measurements;
  ProgressMeter meter(request->states.tolerance);
  std::function<bool()> stop_requested = [] { return false; };
  std::shared_ptr<const ListIndex> kept_index;
  const WorkerFactory factory = [&](std::string_view kind, std::span<const ByteView> blobs,
                                    const Resources& resources) {
    if (kind == kDensityKind) return make_density_worker(blobs, resources, std::move(kept_index));
    return make_sigma_worker(blobs, resources,
                             [&](const IndexStatistics& index) { measurements.index = index; });
  };
  if (request->job_file) tune_process_for_transfers();
  // It connects while the files are read.
  auto executor =
      !request->job_file
          ? make_local_executor(factory)
          : make_remote_executor({*request->job_file, request->local_work, request->input.filename(),
                                  [&] { return stop_requested(); }, [&] { return meter.seconds_left(); }},
                                 factory);
  Loaded loaded = load(*request);
  require_fit(loaded.problem, loaded.memory, request->resources);
  if (request->output) check_output_path(*request->output, loaded.input.system);
  std::optional<DensityOutput> densities;
  if (request->densities) densities.emplace(*request, loaded.input.system, loaded.orbitals);
  const ScratchFolder scratch = scratch_folder(loaded.memory, request->scratch, show_note);
  show_input_notes(loaded);

  stop_requested = catch_stop_signals();
  std::jthread watchdog = leave_if_slow_to_stop(stop_requested);
  Solution solution =
      solve(loaded.problem, *executor,
            {request->resources, loaded.memory, request->most_iterations, request->job_file.has_value(),
             request->output || densities, std::move(loaded.guess), request->checkpoint, scratch,
             [&](const SolveProgress& progress) { meter.show(progress); }, show_note, stop_requested,
             /*keeps_unconverged=*/false, /*finds_occupations=*/true});
  watchdog.request_stop();
  if (densities && densities->can_use_index(measurements.index.bytes, loaded.memory.for_worker))
    kept_index = measurements.index.list_index.lock();
  // The solve's worker, and its slaves if nothing more is for them, are let go.
  if (!(densities && densities->needs_executor() && request->job_file))
    executor = make_local_executor(factory);
  end_progress();
  measurements.total_seconds = clock.seconds();
  // The energies come first, so that they survive a failure to write the wave function.
  write_results(*request, text_report(loaded, solution, measurements),
                [&] { return json_report(loaded, solution, measurements); });
  if (!solution.converged)
    throw Stopped(fmt::format("not converged: {}{}{}", solution.why_not,
                              request->output ? "; no wave function was written" : "",
                              densities ? "; no density matrices were written" : ""));
  if (request->output)
    write_wave_function(
        *request->output,
        over_all_orbitals(densities ? solution.wave_function : std::exchange(solution.wave_function, {}),
                          loaded.orbitals),
        request->input, loaded.input.system);
  if (densities) densities->write(solution.wave_function, loaded.problem, *executor, stop_requested);
  return status_of_output();
}

int info_command(std::span<char* const> arguments) {
  const auto request = parse_request(arguments,
                                     "Usage: sigmaq info FILE [options]\n\nShows what FILE holds, and the "
                                     "size and memory of a solve with the same options.");
  if (!request) return kExitSuccess;
  omp_set_num_threads(request->resources.threads);
  check_destinations(*request);
  const Loaded loaded = load(*request);
  show_input_notes(loaded);
  write_results(*request, text_info(*request, loaded), [&] { return json_info(loaded); });
  return status_of_output();
}

}  // namespace sigmaq
