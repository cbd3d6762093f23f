#include "master/command/solve_command.h"

#include <omp.h>

#include <cmath>

#include "master/command/result_files.h"
#include "master/command/run.h"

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

}  // namespace

int solve_command(std::span<char* const> arguments) {
  const auto request = parse_request(arguments,
                                     "Usage: sigmaq solve FILE [options]\n\nFinds the lowest states of FILE: "
                                     "an FCIDUMP (plain, gzip, or - for standard input) or TREXIO.");
  if (!request) return kExitSuccess;
  ProgressMeter meter(request->states.tolerance);
  Run run(*request, [&] { return meter.seconds_left(); });
  Loaded loaded = load(*request);
  require_fit(loaded.problem, loaded.memory, request->resources);
  run.begin(loaded);
  Solution solution =
      solve(loaded.problem, run.executor(),
            {request->resources, loaded.memory, request->most_iterations, request->job_file.has_value(),
             request->output || request->densities, std::move(loaded.guess), request->checkpoint,
             scratch_folder(loaded.memory, request->scratch, show_note),
             [&](const SolveProgress& progress) { meter.show(progress); }, show_note, run.stop_requested(),
             /*keeps_unconverged=*/false, /*finds_occupations=*/true});
  const Measurements& measurements = run.end(loaded.memory.for_worker);
  // The energies come first, so that they survive a failure to write the wave function.
  write_results(*request, text_report(loaded, solution, measurements),
                [&] { return json_report(loaded, solution, measurements); });
  run.write_states(loaded, solution, [&](const DensityOutput& densities) {
    densities.write(solution.wave_function, loaded.problem, run.executor(), run.stop_requested());
  });
  check_standard_output();
  return kExitSuccess;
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
  check_standard_output();
  return kExitSuccess;
}

}  // namespace sigmaq
