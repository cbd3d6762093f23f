#pragma once

#include <span>
#include <string_view>

#include "master/driver/machines.h"
#include "master/driver/request.h"

namespace sigmaq {

// The command line of `sigmaq solve`, `select` or `info`.
struct SolveCommand {
  std::filesystem::path input;
  int frozen = 0;
  std::optional<int> active;
  Machines machines;
  Request request;
  std::optional<std::filesystem::path> json, plot;
};

// Returns nothing when it has answered --help or --version.
std::optional<SolveCommand> parse_solve_command(std::span<char* const> arguments, std::string_view usage,
                                                bool selects = false);

}  // namespace sigmaq
