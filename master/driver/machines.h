#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "common/jobs/executor.h"
#include "common/support/stopwatch.h"

namespace sigmaq {

// Where a calculation runs. What is not set follows what the machine and the batch job allow.
struct Machines {
  std::optional<int> threads{};
  std::optional<std::size_t> memory{};
  std::optional<std::filesystem::path> job_file{};  // shares the work with that task server's slaves
  bool local_work = true;
  std::optional<std::filesystem::path> scratch{};
  std::optional<std::string> device{};  // see device_named
};

// Throws InputError.
Resources resources_of(const Machines& machines);

// The machines, taken into use: while it exists, its thread keeps to their threads and memory. It leaves the
// thread's OpenMP settings as it found them.
class Run {
 public:
  // To plan, it neither connects nor limits the memory, so that it can say how much is needed. QMC
  // makes its own connection.
  enum class Purpose { kComputing, kPlanning, kSampling };

  // Connects to any task server in the background, so make it early. `title` names the job in the server's
  // status. Throws InputError.
  Run(const Machines& machines, Monitor monitor, const std::string& title,
      Purpose purpose = Purpose::kComputing);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run();

  const Machines& machines() const { return machines_; }
  const Workplace& workplace() const { return workplace_; }
  double seconds() const { return clock_.seconds(); }

  // Unless the threads were named, a small space gets one: more would only wait for each other, and for the
  // cores on which a host program's own threads still spin.
  void expect_work(double determinants, std::size_t roots = 1);

 private:
  std::unique_ptr<Executor> connect(const Machines& machines, const Monitor& monitor,
                                    const std::string& title);
  std::optional<double> seconds_left() const;

  Stopwatch clock_;
  int callers_threads_;
  Machines machines_;
  Resources resources_;
  MemoryBudget budget_;
  DeviceAccess device_;
  std::unique_ptr<Executor> executor_;
  Workplace workplace_;
  double done_ = 0;  // the share of the work that the last progress showed
  Stopwatch since_start_of_progress_;
};

}  // namespace sigmaq
