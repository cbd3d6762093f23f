#pragma once

#include <string>
#include <vector>

#include "master/qmc/analysis.h"

// A QMC run as CSV and SVG.
namespace sigmaq {

using Histories = std::vector<std::vector<Averages>>;

std::string history_csv(const QmcResult& result, const Histories& histories);
std::string blocks_csv(const Ledger& ledger);

std::string convergence_svg(const QmcResult& result, const Histories& histories);
std::string extrapolation_svg(const QmcResult& result);

}  // namespace sigmaq
