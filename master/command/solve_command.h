#pragma once

#include <span>

namespace sigmaq {

// Each takes the arguments after its own name, and returns the exit status.
int solve_command(std::span<char* const> arguments);
int info_command(std::span<char* const> arguments);

}  // namespace sigmaq
