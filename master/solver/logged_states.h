#pragma once

#include "common/chemistry/states_in_parts.h"
#include "master/resident/vector_log.h"

namespace sigmaq {

// The result of a solve on slaves, which stays on the master's disk.
struct LoggedStates {
  struct State {
    Sector sector;
    double energy;
    double factor;
    std::shared_ptr<const LogEntry> vector;  // in doubles
  };

  Space space;
  std::vector<int> labels;  // of the determinants in the wave function
  std::vector<State> states;
};

// The same states over a space with another M_s. None of them may be folded.
LoggedStates shift_spin_projection(const LoggedStates& logged, const Space& target);

// The same wave function as assemble_wave_function gives. The states must outlive it.
StatesInParts in_parts(const LoggedStates& logged);

}  // namespace sigmaq
