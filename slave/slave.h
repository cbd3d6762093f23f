#pragma once

#include <cstdint>
#include <exception>
#include <functional>

#include "common/jobs/job.h"
#include "common/net/uplink.h"

namespace sigmaq {

struct SlaveOptions {
  Destination destination;
  Resources resources;
  std::uint32_t ranks = 1;
  std::uint32_t threads = 1;     // of all ranks together
  std::vector<Resources> seats;  // of the ranks that compute; by default one, with `resources`
  std::function<std::optional<int>()> silent_rank = [] { return std::nullopt; };
  Monitor monitor;  // it is called on two threads
  // A task cannot be interrupted. This is called, on another thread, when one outlasts the group's goodbye.
  std::function<void(const std::exception_ptr& why_if_not_stopped)> abandon_task;
};

// Prepares workers and runs tasks on this thread, for one job after another, until it is stopped.
void run_slave(const SlaveOptions& options, const WorkerFactory& factory);

}  // namespace sigmaq
