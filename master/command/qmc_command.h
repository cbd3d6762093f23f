#pragma once

#include "common/cli/program.h"
#include "master/driver/qmc_request.h"

namespace sigmaq {

// `arguments` follow the sub-command's word. Call these under run_program.
int qmc_command(std::span<char* const> arguments);
int qmc_result_command(std::span<char* const> arguments);
int qmc_merge_command(std::span<char* const> arguments);

// Their command lines: see qmc_options.cpp.
options::options_description qmc_options();
options::options_description qmc_result_options();
QmcRequest parse_qmc_request(const options::variables_map& given);
FitRequest parse_fit(const options::variables_map& given);

}  // namespace sigmaq
