#include <unistd.h>

#include "common/net/process.h"
#include "common/support/program.h"
#include "common/support/progress.h"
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
  described.add_options()  //
      ("job-file", options::value<std::string>()->value_name("F")->required(),
       "where to write the address and keys")(
          "listen", options::value<std::string>()->value_name("HOST:PORT"),
          "0.0.0.0:PORT admits other machines; port 0 is any free one (default: 127.0.0.1:0)")(
          "memory", options::value<std::string>()->value_name("8G"),
          "most data that a job may store (default: what the machine allows)");
  const auto given = parse_options(arguments, kUsage, described);
  if (!given) return kExitSuccess;
  ServerOptions server{(*given)["job-file"].as<std::string>(), std::nullopt, chosen_resources(*given).memory,
                       terminal_monitor(catch_stop_signals()),
                       isatty(STDERR_FILENO) != 0 ? kBarInterval : kLogInterval};
  if (given->count("listen") != 0) server.listen = Address::parse((*given)["listen"].as<std::string>());
  tune_process_for_transfers();
  run_task_server(server);
  return kExitSuccess;
}

}  // namespace
}  // namespace sigmaq

int main(int count, char** words) {
  return sigmaq::run_program("sigmaq-taskserver", [&] {
    return sigmaq::task_server_main({words + 1, words + count});
  });
}
