#pragma once

#include <span>

namespace sigmaq {

// `arguments` follow the sub-command's word. Call these under run_program.
int qmc_command(std::span<char* const> arguments);
int qmc_result_command(std::span<char* const> arguments);
int qmc_merge_command(std::span<char* const> arguments);

}  // namespace sigmaq
