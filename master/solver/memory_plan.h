#pragma once

#include "common/jobs/executor.h"
#include "master/solver/problem.h"

namespace sigmaq {

// How a solve shares the memory allowed. Sizes are in bytes. They are what the budget holds already, plus an
// estimate of what is to come.
struct MemoryPlan {
  double least = 0;  // with the shortest basis, on disk, and no index kept
  double least_without_disk = 0;
  double preferred = 0;   // with the usual basis and, for a list, a typical index
  double afterwards = 0;  // for the wave function and what is made of it
  bool is_tight = false;
  double on_disk = 0;
  int widest = 1;         // vectors in one product
  double for_search = 0;  // what a kernel must leave to the vectors
};

// What follows the search.
struct MemoryUse {
  bool keeps_wave_function = false;
  double for_a_determinant = 0;  // of it, while it is written or analysed
  double besides = 0;
};

MemoryPlan plan_memory(const Problem& problem, const Workplace& workplace, const MemoryUse& use);

// Rounded up, so that the figure can be given back as the memory allowed.
inline std::string format_need(double bytes) { return format_bytes(1.005 * bytes); }

// Throws InputError if even the least is too much.
void require_fit(const Problem& problem, const MemoryPlan& plan, const Resources& resources);

// Where the basis goes if the plan puts it on disk. Throws InputError if there is no room.
std::optional<std::filesystem::path> scratch_folder(const MemoryPlan& memory, const Workplace& workplace);

}  // namespace sigmaq
