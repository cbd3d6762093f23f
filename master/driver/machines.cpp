#include "master/driver/machines.h"

#include <omp.h>

#include "common/support/cores.h"
#include "common/support/large_vector.h"
#include "master/remote/remote_executor.h"

namespace sigmaq {
namespace {

// Reading the limits takes as long as a small solve does, and CASSCF makes hundreds of those a second.
Resources recently_allowed_resources() {
  thread_local Resources allowed = allowed_resources(cores_of_openmp());
  thread_local Stopwatch age;
  if (age.seconds() > 1) {
    allowed = allowed_resources(cores_of_openmp());
    age = {};
  }
  return allowed;
}

Placement placement_of(const Machines& machines) {
  if (!machines.job_file) return Placement::kHere;
  return machines.local_work ? Placement::kShared : Placement::kElsewhere;
}

}  // namespace

Resources resources_of(const Machines& machines) {
  if (!machines.local_work && !machines.job_file)
    throw InputError("leaving all work to slaves needs {}", Setting{"job_file"});
  const Resources allowed = recently_allowed_resources();
  const int threads = machines.threads.value_or(std::min(allowed.threads, omp_get_max_threads()));
  require_range({"threads"}, threads, 1, kMostThreads);
  return {threads, machines.memory.value_or(allowed.memory)};
}

Run::Run(const Machines& machines, Monitor monitor, const std::string& title, Purpose purpose)
    : callers_threads_(omp_get_max_threads()),
      machines_(machines),
      resources_(resources_of(machines)),
      budget_(purpose == Purpose::kPlanning ? SIZE_MAX : resources_.memory),
      device_(device_named(machines.device), monitor.note),
      executor_(purpose != Purpose::kComputing || !machines.job_file ? make_local_executor()
                                                                     : connect(machines, monitor, title)),
      workplace_{resources_, placement_of(machines), *executor_, monitor, machines.scratch, &device_} {
  if (purpose == Purpose::kComputing && machines.local_work) device_.require_named_device();
  omp_set_num_threads(resources_.threads);
  workplace_.monitor.progress = [this, show = std::move(monitor.progress)](double done,
                                                                           std::string_view text) {
    if (done == 0) since_start_of_progress_ = {};
    done_ = done;
    show(done, text);
  };
}

Run::~Run() {
  executor_.reset();
  release_freed_memory();
  omp_set_num_threads(callers_threads_);
}

std::unique_ptr<Executor> Run::connect(const Machines& machines, const Monitor& monitor,
                                       const std::string& title) {
  return make_remote_executor(
      {*machines.job_file, machines.local_work, title, monitor, [this] { return seconds_left(); }});
}

std::optional<double> Run::seconds_left() const {
  return done_ > 0 ? std::optional(since_start_of_progress_.seconds() * (1 - done_) / done_) : std::nullopt;
}

void Run::expect_work(double determinants, std::size_t roots) {
  constexpr double kWorthThreads = 20000;
  if (machines_.threads || determinants * double(roots) >= kWorthThreads) return;
  workplace_.resources.threads = 1;
  omp_set_num_threads(1);
}

}  // namespace sigmaq
