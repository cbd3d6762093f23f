#pragma once

#include "master/qmc/analysis.h"
#include "master/qmc/run_directory.h"
#include "master/remote/remote_stream.h"

namespace sigmaq {

// The first that is met ends the run. The error and the blocks are those of the whole run directory.
struct StopConditions {
  std::optional<double> error;
  std::optional<double> seconds;
  std::optional<std::uint64_t> blocks;  // of each time step
  Stopwatch clock{};
};

enum class Ending { kError, kTime, kBlocks, kRequest };
constexpr std::array<std::string_view, 4> kEndingNames{"error", "time", "blocks", "request"};

struct SamplingOptions {
  StopConditions until;
  std::uint64_t seed = 0;
  std::optional<int> degree;          // of the extrapolation whose error counts
  std::optional<SamplingPlan> local;  // at least one of these two
  RemoteStream* remote = nullptr;     // not yet open
  bool is_watched = false;            // progress comes several times a second, and not ever more rarely
  Monitor monitor;
};

// Whether a finished run has the error that was asked for.
bool meets_target(const Analysis& analysis, double error);

// Stores the workers' blocks in a run that has begun, until a condition is met. If the monitor asks for the
// stop by throwing, that reaches the caller once the blocks in hand are stored.
Ending sample(RunDirectory& directory, const qmc::TrialFunction& trial, const SamplingOptions& options);

}  // namespace sigmaq
