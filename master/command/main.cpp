#include <fmt/format.h>

#include <array>

#include "common/cli/program.h"
#include "common/support/errors.h"
#include "master/command/qmc_command.h"
#include "master/command/server_commands.h"
#include "master/command/solve_command.h"

namespace {

struct Command {
  std::string_view name;
  std::string_view summary;
  int (*run)(std::span<char* const>);
};

constexpr std::array<Command, 8> kCommands{{
    {"solve", "find the lowest states of an FCIDUMP or TREXIO file", sigmaq::solve_command},
    {"select", "grow a space of determinants, and estimate the full-CI energies", sigmaq::select_command},
    {"info", "show what a file holds, and the size and memory of a solve", sigmaq::info_command},
    {"qmc", "run variational or diffusion Monte Carlo on a TREXIO file", sigmaq::qmc_command},
    {"qmc-result", "show the means of a QMC run, and extrapolate time steps", sigmaq::qmc_result_command},
    {"qmc-merge", "add the blocks of QMC runs to another", sigmaq::qmc_merge_command},
    {"status", "show the jobs and slave groups of a task server", sigmaq::status_command},
    {"stop", "end a task server, its tunnels and its slaves", sigmaq::stop_command},
}};

int dispatch(std::span<char* const> arguments) {
  if (arguments.empty())
    throw sigmaq::InputError("name a command: solve, select, info, qmc, status or stop (see --help)");
  std::string usage = "Usage: sigmaq COMMAND [options]\n\nCommands (each has its own --help):";
  for (const Command& command : kCommands) {
    if (command.name == arguments[0]) return command.run(arguments.subspan(1));
    usage += fmt::format("\n  {:<12}{}", command.name, command.summary);
  }
  if (arguments[0][0] == '-' && !sigmaq::parse_options(arguments.first(1), usage, {"Options"}))
    return sigmaq::kExitSuccess;
  throw sigmaq::InputError("'{}' is not a command: use solve, select, info, qmc, status or stop",
                           arguments[0]);
}

}  // namespace

int main(int argc, char** argv) {
  return sigmaq::run_program("sigmaq", [&] { return dispatch(std::span(argv, argc).subspan(1)); });
}
