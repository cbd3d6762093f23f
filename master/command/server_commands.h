#pragma once

#include <span>

namespace sigmaq {

// `arguments` follow the sub-command's word. Call these under run_program.
int status_command(std::span<char* const> arguments);
int stop_command(std::span<char* const> arguments);

}  // namespace sigmaq
