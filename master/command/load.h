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
  bool is_listed = false;  // the space is a list or a product of strings
  Problem problem;
  WaveFunction guess;
  MemoryPlan memory;
};

// Throws InputError. A list that `only_starts` a selection need not hold the spin or irrep that is asked for.
Loaded load(const Request& request, bool only_starts = false);

}  // namespace sigmaq
