#pragma once

#include "common/support/resources.h"
#include "master/davidson/root_search.h"
#include "master/solver/problem.h"

namespace sigmaq {

// How a solve shares the memory allowed. Sizes are estimates, in bytes.
struct MemoryPlan {
  double least = 0;  // with the shortest basis, on disk, and no index kept
  double least_without_disk = 0;
  double preferred = 0;  // with the usual basis and, for a list, a typical index
  bool is_tight = false;
  double on_disk = 0;
  int widest = 1;  // vectors in one product
  double for_worker = 0;
};

struct MemoryUse {
  bool computes_locally = true;
  std::size_t stored_states = 0;  // wave functions that are held whole: guesses and output
};

MemoryPlan plan_memory(const Problem& problem, const Resources& resources, const MemoryUse& use);

// Rounded up, so that the figure can be given back as --memory.
inline std::string format_need(double bytes) { return format_bytes(1.005 * bytes); }

// Throws InputError if even the least is too much.
void require_fit(const Problem& problem, const MemoryPlan& plan, const Resources& resources);

// Where the basis goes if the plan puts it on disk. Throws InputError if there is no room.
ScratchFolder scratch_folder(const MemoryPlan& memory, const std::optional<std::filesystem::path>& named,
                             const std::function<void(std::string_view)>& show_note);

}  // namespace sigmaq
