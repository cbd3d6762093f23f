#pragma once

#include <optional>
#include <string>
#include <vector>

#include "master/qmc/analysis.h"

namespace sigmaq {

// What only the command that sampled knows.
struct QmcSessionFacts {
  std::string run_directory;
  std::uint64_t seed = 0;
  std::string_view ending;
  bool converged = false;
  double total_seconds = 0;
  double sampling_seconds = 0;
};

std::string qmc_text(const std::string& title, const QmcResult& result);
// Why the result may not be what it seems, a line each.
std::vector<std::string> qmc_warnings(const QmcResult& result);
std::string qmc_json(const QmcResult& result, const std::optional<QmcSessionFacts>& session);

}  // namespace sigmaq
