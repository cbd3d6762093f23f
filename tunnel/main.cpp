#include "common/cli/program.h"
#include "common/cli/progress.h"
#include "common/net/process.h"
#include "tunnel/tunnel.h"

namespace sigmaq {
namespace {

constexpr std::string_view kUsage =
    "Usage: sigmaq-tunnel --job-file F --listen HOST:PORT [--connect HOST:PORT]\n\n"
    "Carries everything between the slaves that connect to it and the task server, or the next tunnel\n"
    "towards it, over one port. It fetches each piece of a job's data once for all of them.";

int tunnel_main(std::span<char* const> arguments) {
  options::options_description described("Options");
  add_destination_options(described);
  described.add_options()  //
      ("listen", value_named("HOST:PORT")->required(),
       "where slaves and other tunnels connect; port 0 is any free one")  //
      ("memory", value_named("8G"), "size of the cache (default: half of what the machine allows)");
  const auto given = parse_options(arguments, kUsage, described);
  if (!given) return kExitSuccess;
  tune_process_for_transfers();
  run_tunnel({.destination = chosen_destination(*given),
              .listen = address_option(*given, "listen").value(),
              .memory = memory_option(*given).value_or(allowed_resources().memory / 2),
              .monitor = terminal_monitor(catch_stop_signals())});
  return kExitSuccess;
}

}  // namespace
}  // namespace sigmaq

int main(int count, char** words) {
  return sigmaq::run_program("sigmaq-tunnel", [&] {
    return sigmaq::tunnel_main({words + 1, words + count});
  });
}
