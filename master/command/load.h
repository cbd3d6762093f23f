#pragma once

#include <string>

#include "common/formats/active_orbitals.h"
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

}  // namespace sigmaq
