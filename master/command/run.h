#pragma once

#include <thread>

#include "common/formats/trexio_orbitals.h"
#include "common/support/progress.h"
#include "master/command/report.h"

namespace sigmaq {

// What `solve` and `select` do around their calculation: signals, the executor and the files of results.
class Run {
 public:
  // Connects to the task server, if any, which then goes on while the files are read. Throws InputError.
  explicit Run(const Request& request, std::function<std::optional<double>()> seconds_left = {});

  // Checks that the lists suit the orbitals and the results can be written, and from then on turns signals
  // into requests to stop. A guess must suit them only if it chooses the space.
  void begin(const Loaded& loaded, bool guess_chooses_space = false);

  Executor& executor() { return *executor_; }
  const std::function<bool()>& stop_requested() const { return stop_requested_; }

  // For a selection: holds each solve's index, where the density matrices can use it within `room` bytes,
  // through the jobs that follow it. Those get so much less memory.
  void hold_indexes(double room) { room_for_held_index_ = room; }

  // Lets the workers go, but for what the density matrices can use within `room_for_index` bytes.
  const Measurements& end(double room_for_index = 0);

  // Writes the wave function and the density matrices, or throws Stopped if the solution has not converged.
  // `write_densities` is called if those are asked for. `natural` is where the determinants are over those.
  void write_states(const Loaded& loaded, Solution& solution,
                    const std::function<void(const DensityOutput&)>& write_densities,
                    const NaturalInput* natural = nullptr);

 private:
  WorkerFactory factory();
  void keep_index(double room);

  const Request& request_;
  Stopwatch clock_;
  Measurements measurements_;
  std::shared_ptr<const ListIndex> kept_index_;
  double room_for_held_index_ = 0;
  std::function<bool()> stop_requested_ = [] { return false; };
  std::unique_ptr<Executor> executor_;
  std::optional<DensityOutput> densities_;
  std::jthread watchdog_;
};

// Throws InputError.
void check_destinations(const Request& request);

// To standard output, and to --json.
void write_results(const Request& request, const std::string& text, const std::function<std::string()>& json);

void show_input_notes(const Loaded& loaded);

}  // namespace sigmaq
