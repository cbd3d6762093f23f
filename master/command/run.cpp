#include "master/command/run.h"

#include <omp.h>
#include <unistd.h>

#include <condition_variable>

#include "common/formats/list_orbitals.h"
#include "common/formats/output.h"
#include "common/jobs/density_job.h"
#include "common/jobs/sigma_job.h"
#include "common/net/process.h"
#include "common/support/errors.h"
#include "master/command/result_files.h"
#include "master/remote/remote_executor.h"

namespace sigmaq {
namespace {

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

void check_list_orbitals(const std::filesystem::path& list, bool chooses_space, const Request& request,
                         const Loaded& loaded) {
  const ListOrbitals found = compare_orbitals(list, request.input, loaded.input.system, loaded.orbitals);
  if (found == ListOrbitals::kAlike) return;
  const std::string cause =
      fmt::format("{} is over other orbitals than {} has", list.string(), request.input.string());
  if (found == ListOrbitals::kRotated && chooses_space)
    throw InputError("{}, so its determinants would mean other states; name it as the input instead", cause);
  show_note(fmt::format("note: {}, so {}", cause,
                        chooses_space ? "its determinants are taken by the numbers of their orbitals"
                                      : "it may be a poor guess"));
}

}  // namespace

void check_destinations(const Request& request) {
  std::vector inputs{request.input};
  for (const auto& path :
       {request.determinants, request.alpha_strings, request.beta_strings, request.job_file})
    if (path) inputs.push_back(*path);
  // The wave function may be a folder, and may replace the guess.
  for (std::error_code absent; const std::filesystem::path& input : inputs)
    if (request.output && equivalent(input, *request.output, absent))
      throw InputError("--output would replace the input {}", input.string());
  if (request.guess) inputs.push_back(*request.guess);
  const std::array<ResultFile, 2> results{{{"--json", request.json}, {"--plot", request.plot}}};
  check_result_files(results, inputs);
  for (const auto& [option, path] : results)
    if (path && request.output && is_one_file(*path, *request.output))
      throw InputError("{} and --output name the same file", option);
}

void write_results(const Request& request, const std::string& text,
                   const std::function<std::string()>& json) {
  if (request.json != "-") write_result("-", text);
  if (request.json) write_result(*request.json, json());
}

Run::Run(const Request& request, std::function<std::optional<double>()> seconds_left) : request_(request) {
  exit_at_once_on_stop_signals();
  omp_set_num_threads(request.resources.threads);
  // Results may go into the checkpoint's folder. If it cannot be made, the checkpoint says why.
  if (std::error_code ignored; request.checkpoint)
    std::filesystem::create_directories(*request.checkpoint, ignored);
  check_destinations(request);
  if (request.job_file) tune_process_for_transfers();
  executor_ = !request.job_file
                  ? make_local_executor(factory())
                  : make_remote_executor({*request.job_file, request.local_work, request.input.filename(),
                                          [this] { return stop_requested_(); }, std::move(seconds_left)},
                                         factory());
}

WorkerFactory Run::factory() {
  return [this](std::string_view kind, std::span<const ByteView> blobs, const Resources& resources) {
    if (kind == kDensityKind) return make_density_worker(blobs, resources, std::move(kept_index_));
    if (kind != kSigmaKind) {
      Resources left = resources;
      if (kept_index_) left.memory -= std::min(measurements_.index.bytes, left.memory / 2);
      return prepare_worker(kind, blobs, left);
    }
    kept_index_.reset();
    // The times of a command's solves add up.
    return make_sigma_worker(blobs, resources,
                             [this, before = measurements_.index](const IndexStatistics& index) {
                               measurements_.index = index;
                               measurements_.index.seconds += before.seconds;
                               measurements_.index.seconds_in_products += before.seconds_in_products;
                               keep_index(room_for_held_index_);
                             });
  };
}

void Run::keep_index(double room) {
  const bool is_of_use = densities_ && densities_->can_use_index(measurements_.index.bytes, room);
  kept_index_ = is_of_use ? measurements_.index.list_index.lock() : nullptr;
}

void Run::begin(const Loaded& loaded, bool guess_chooses_space) {
  if (request_.determinants) check_list_orbitals(*request_.determinants, true, request_, loaded);
  if (request_.guess) check_list_orbitals(*request_.guess, guess_chooses_space, request_, loaded);
  if (request_.output) check_output_path(*request_.output, loaded.input.system);
  if (request_.densities) densities_.emplace(request_, loaded.input.system, loaded.orbitals);
  show_input_notes(loaded);
  stop_requested_ = catch_stop_signals();
  watchdog_ = leave_if_slow_to_stop(stop_requested_);
}

const Measurements& Run::end(double room_for_index) {
  watchdog_.request_stop();
  if (!kept_index_) keep_index(room_for_index);
  if (!(densities_ && densities_->needs_executor() && request_.job_file))
    executor_ = make_local_executor(factory());
  end_progress();
  measurements_.total_seconds = clock_.seconds();
  return measurements_;
}

void Run::write_states(const Loaded& loaded, Solution& solution,
                       const std::function<void(const DensityOutput&)>& write_densities,
                       const NaturalInput* natural) {
  if (!solution.converged)
    throw Stopped(fmt::format("not converged: {}{}{}", solution.why_not,
                              request_.output ? "; no wave function was written" : "",
                              densities_ ? "; no density matrices were written" : ""));
  if (request_.output) {
    const WaveFunction states = over_all_orbitals(
        densities_ ? solution.wave_function : std::exchange(solution.wave_function, {}), loaded.orbitals);
    if (natural != nullptr)
      write_wave_function(*request_.output, states, request_.input, *natural);
    else
      write_wave_function(*request_.output, states, request_.input, loaded.input.system);
  }
  if (densities_) write_densities(*densities_);
}

void show_input_notes(const Loaded& loaded) {
  for (const std::string& note : loaded.input.notes) show_note("note: " + note);
}

}  // namespace sigmaq
