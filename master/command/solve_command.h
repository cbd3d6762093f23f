#pragma once

#include <span>

namespace sigmaq {

// `arguments` are those after the command's name. Each returns the exit status.
int solve_command(std::span<char* const> arguments);
int select_command(std::span<char* const> arguments);
int info_command(std::span<char* const> arguments);

}  // namespace sigmaq
