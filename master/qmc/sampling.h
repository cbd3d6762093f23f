#pragma once

#include <functional>
#include <optional>

#include "master/qmc/analysis.h"
#include "master/qmc/run_directory.h"
#include "master/remote/remote_stream.h"

namespace sigmaq {

// The first that is met ends the run. The error and the blocks are those of the whole run directory.
struct StopConditions {
  std::optional<double> error;
  std::optional<double> seconds;
  std::optional<std::uint64_t> blocks;  // of each time step
};

enum class Ending { kError, kTime, kBlocks, kRequest };

struct SamplingOptions {
  StopConditions until;
  std::uint64_t seed = 0;
  std::optional<int> degree;       // of the extrapolation whose error counts
  Worker* local = nullptr;         // at least one of these two
  RemoteStream* remote = nullptr;  // not yet open
  std::function<bool()> stop_requested;
};

// Whether a finished run has the error that was asked for.
bool meets_target(const QmcResult& result, double error);

// Stores the workers' blocks in a run that has begun, and shows progress, until a condition is met.
Ending sample(RunDirectory& directory, const JobDefinition& job, int electrons,
              const SamplingOptions& options);

}  // namespace sigmaq
