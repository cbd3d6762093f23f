#include <unistd.h>

#include "common/cli/program.h"
#include "common/cli/progress.h"
#include "common/net/process.h"
#include "taskserver/server.h"

namespace sigmaq {
namespace {

constexpr std::string_view kUsage =
    "Usage: sigmaq-taskserver --job-file F [--listen HOST:PORT]\n\n"
    "Queues the tasks of one job after another for the slaves, until `sigmaq stop`.\n"
    "Started on a job file that exists, it keeps that file's address and keys.";

// A bar is redrawn in place, but a log keeps every line.
constexpr Seconds kBarInterval = 0.25;
constexpr Seconds kLogInterval = 10;

int task_server_main(std::span<char* const> arguments) {
  options::options_description described("Options");
  described.add_options()                                                                //
      ("job-file", value_named("F")->required(), "where to write the address and keys")  //
      ("listen", value_named("HOST:PORT"),
       "0.0.0.0:PORT admits other machines; port 0 is any free one (default: 127.0.0.1:0)")  //
      ("memory", value_named("8G"), "most data that a job may store (default: what the machine allows)");
  const auto given = parse_options(arguments, kUsage, described);
  if (!given) return kExitSuccess;
  tune_process_for_transfers();
  run_task_server({.job_file = path_option(*given, "job-file").value(),
                   .listen = address_option(*given, "listen"),
                   .memory = memory_option(*given).value_or(allowed_resources().memory),
                   .monitor = terminal_monitor(catch_stop_signals()),
                   .progress_interval = isatty(STDERR_FILENO) != 0 ? kBarInterval : kLogInterval});
  return kExitSuccess;
}

}  // namespace
}  // namespace sigmaq

int main(int count, char** words) {
  return sigmaq::run_program("sigmaq-taskserver", [&] {
    return sigmaq::task_server_main({words + 1, words + count});
  });
}
