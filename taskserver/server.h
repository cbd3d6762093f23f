#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "common/protocol/job_file.h"
#include "common/protocol/limits.h"
#include "common/support/monitor.h"

namespace sigmaq {

struct ServerOptions {
  std::filesystem::path job_file;
  std::optional<Address> listen;  // default: the job file's, or else a free port on loopback
  std::uint64_t memory = 0;
  Monitor monitor;  // its stop leaves the other programs waiting for a restart
  Seconds progress_interval = 0;
};

// Writes the job file, keeping the keys of one that is there, and serves until it is stopped.
void run_task_server(const ServerOptions& options);

}  // namespace sigmaq
