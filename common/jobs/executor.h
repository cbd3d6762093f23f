#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/device/device_access.h"
#include "common/jobs/holders.h"
#include "common/support/memory_budget.h"
#include "common/support/monitor.h"

namespace sigmaq {

struct JobDefinition {
  std::string kind;
  std::vector<Bytes> blobs;
};

struct Round {
  Bytes input;
  // Unit u's result is bytes result_offsets[u] to result_offsets[u + 1] of the round's. Multiples of 8.
  std::vector<std::uint64_t> result_offsets;
  // Judges a result that was computed in another process. One that fails is computed again elsewhere.
  std::function<bool(UnitRange units, ByteView result)> is_plausible;

  std::uint32_t units() const { return std::uint32_t(result_offsets.size() - 1); }
};

// Runs the tasks of one job at a time.
class Executor {
 public:
  virtual ~Executor() = default;

  // Ends any earlier job, as the destructor ends the last. A worker in this process comes from `factory`, and
  // may use `local`.
  virtual void start_job(JobDefinition job, const Resources& local, const WorkerFactory& factory) = 0;
  // Returns when all of `result` is assigned. Throws Stopped if asked to stop, and std::runtime_error if the
  // job fails.
  virtual void run_round(const Round& round, std::span<std::byte> result) = 0;
  // Frees this process's worker. No round may follow before the next job.
  virtual void drop_worker() = 0;
  // For a job that has steps in place of rounds. Only an executor with slaves has them.
  virtual Holders& holders() { throw std::logic_error("there are no holders without slaves"); }
};

// Runs every round as one task in this process, and opens no socket.
std::unique_ptr<Executor> make_local_executor();

// Who computes: this process alone, this process and slaves, or only slaves.
enum class Placement { kHere, kShared, kElsewhere };

// What a calculation runs on.
struct Workplace {
  Resources resources;
  Placement placement;
  Executor& executor;
  Monitor monitor{};
  std::optional<std::filesystem::path> scratch{};  // for vectors that exceed the memory
  DeviceAccess* device = nullptr;                  // null keeps to the cores

  double memory_left() const { return std::max(0.0, double(resources.memory) - memory_used()); }
  Resources resources_left() const { return {resources.threads, std::size_t(memory_left())}; }
};

}  // namespace sigmaq
