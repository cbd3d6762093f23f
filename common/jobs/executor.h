#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/jobs/job.h"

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

// Runs the tasks of one job at a time, here or elsewhere.
class Executor {
 public:
  virtual ~Executor() = default;

  // Ends any earlier job, as the destructor ends the last. `local` is what a worker in this process may use.
  virtual void start_job(JobDefinition job, const Resources& local) = 0;
  // Returns when all of `result` is assigned. Throws Stopped if asked to stop, and std::runtime_error if the
  // job fails.
  virtual void run_round(const Round& round, std::span<std::byte> result) = 0;
};

// Runs every round as one task in this process, and opens no socket.
std::unique_ptr<Executor> make_local_executor(WorkerFactory factory = prepare_worker);

}  // namespace sigmaq
