#pragma once

#include <string>

#include "master/command/load.h"
#include "master/solver/solver.h"

namespace sigmaq {

struct Measurements {
  double total_seconds = 0;
  IndexStatistics index;  // of the master's own worker
};

std::string text_report(const Loaded& loaded, const Solution& solution, const Measurements& measurements);
std::string json_report(const Loaded& loaded, const Solution& solution, const Measurements& measurements);

std::string text_report(const Loaded& loaded, const Selection& selection, const Measurements& measurements);
std::string json_report(const Loaded& loaded, const Selection& selection, const Measurements& measurements);

std::string text_info(const Request& request, const Loaded& loaded);
std::string json_info(const Loaded& loaded);

}  // namespace sigmaq
