#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>

#include "common/protocol/job_file.h"

namespace sigmaq {

struct ServerOptions {
  std::filesystem::path job_file;
  std::optional<Address> listen;  // default: the job file's, or else a free port on loopback
  std::uint64_t memory = 0;
  std::function<bool()> stop_requested;  // leaves the other programs waiting for a restart
};

// Writes the job file, keeping the keys of one that is there, and serves until it is stopped.
void run_task_server(const ServerOptions& options);

}  // namespace sigmaq
