#pragma once

#include "master/driver/qmc_result.h"

namespace sigmaq {

std::string qmc_text(const QmcResult& result);
std::string qmc_json(const QmcResult& result);

// See qmc_charts.cpp.
std::string history_csv(const QmcResult& result);
std::string blocks_csv(const QmcResult& result);
std::string convergence_svg(const QmcResult& result);
std::string extrapolation_svg(const QmcResult& result);

}  // namespace sigmaq
