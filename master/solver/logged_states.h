#pragma once

#include "common/chemistry/space.h"
#include "common/chemistry/states_in_parts.h"
#include "master/resident/vector_log.h"

namespace sigmaq {

struct LoggedState {
  Sector sector;
  double energy;
  double sign;
  std::shared_ptr<const LogEntry> vector;  // in doubles
};

// The same wave function as assemble_wave_function gives.
StatesInParts read_in_parts(const Space& space, const std::vector<int>& labels,
                            std::vector<LoggedState> states);

}  // namespace sigmaq
