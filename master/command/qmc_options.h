#pragma once

#include "common/support/program.h"
#include "master/driver/qmc_request.h"

// The command lines of `sigmaq qmc` and `sigmaq qmc-result`.
namespace sigmaq {

options::options_description qmc_options();
options::options_description qmc_result_options();

QmcRequest parse_qmc_request(const options::variables_map& given);
FitRequest parse_fit(const options::variables_map& given);

}  // namespace sigmaq
