#pragma once

#include <string>

#include "common/chemistry/active_space.h"
#include "common/formats/input.h"
#include "master/command/request.h"
#include "master/solver/memory_plan.h"

namespace sigmaq {

// All the files of a request, read and turned into a problem over the active orbitals.
struct Loaded {
  Input input;
  ActiveSpace orbitals;
  std::string space_name;
  Problem problem;
  WaveFunction guess;
  MemoryPlan memory;
};

// Throws InputError.
Loaded load(const Request& request);

// From the active orbitals back to all of the input's.
WaveFunction over_all_orbitals(WaveFunction wave_function, const ActiveSpace& orbitals);

}  // namespace sigmaq
