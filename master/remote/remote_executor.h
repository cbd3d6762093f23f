#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "common/jobs/executor.h"

namespace sigmaq {

// Its functions are called only on the thread that calls the executor.
struct RemoteOptions {
  std::filesystem::path job_file;
  bool local_work = true;
  std::string title;
  Monitor monitor{};
  // The caller's estimate for the whole job, asked at the start of each round for `sigmaq status`.
  std::function<std::optional<double>()> seconds_left = [] { return std::nullopt; };
};

// Shares each round with the slave groups of the job file's task server. It connects in the background, so
// make it early. A task that is running in this process finishes before Stopped is thrown.
std::unique_ptr<Executor> make_remote_executor(RemoteOptions options);

}  // namespace sigmaq
