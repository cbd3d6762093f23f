#pragma once

#include <span>

#include "common/jobs/job.h"

namespace sigmaq {

// The whole of the sigmaq-slave program, for the job kinds that `factory` knows. It owns the process: it
// starts MPI, catches signals, and exits in the middle of a task when it is stopped.
int slave_command(std::span<char* const> arguments, const WorkerFactory& factory);

}  // namespace sigmaq
