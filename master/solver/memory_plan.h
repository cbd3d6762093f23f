#pragma once

#include "common/jobs/executor.h"
#include "common/support/scratch_file.h"
#include "master/resident/division.h"
#include "master/solver/problem.h"

namespace sigmaq {

// The bytes for the pieces and the rows of the log that pass through a master.
constexpr double kInTransit = 16 << 20;

// How a solve shares the memory allowed. Sizes are in bytes. They are what the budget holds already, plus an
// estimate of what is to come. With slaves, it counts no rows of the vectors: the master holds those that fit
// beside.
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
  // It is only to be read in order, so a solve on slaves need not put it together. `besides` is needed even
  // so.
  bool may_be_in_parts = false;
};

MemoryPlan plan_memory(const Problem& problem, const Workplace& workplace, const MemoryUse& use);

bool stays_in_parts(const Workplace& workplace, const MemoryUse& use);

// Rounded up, so that the figure can be given back as the memory allowed.
inline std::string format_need(double bytes) { return format_bytes(1.005 * bytes); }

// Throws InputError if even the least is too much.
void require_fit(const Problem& problem, const MemoryPlan& plan, const Resources& resources);

// What each rank needs if the vectors are on slaves. `multiplied` are the problem's integrals, or those with
// its spin penalty. The arguments must outlive it.
MemoryNeed memory_of_seats(const Problem& problem, const Integrals& multiplied);

// How many ranks with these resources can hold the vectors, at least and at full speed; none if no number
// can.
struct NodeCounts {
  std::optional<double> least;
  std::optional<double> preferred;
  double least_memory = 0;  // of each, however many there are
};

NodeCounts count_nodes(const Problem& problem, const Resources& node);

std::filesystem::path scratch_path(const Workplace& workplace);
bool has_room_on_disk(const Workplace& workplace, double bytes);

// Where the basis goes if the plan puts it on disk, and where the log of trial vectors goes unless it is
// short. They throw InputError if there is no room.
ScratchFolder folder_for_basis(const MemoryPlan& memory, const Workplace& workplace);
ScratchFolder folder_for_log(const Problem& problem, const Workplace& workplace);

}  // namespace sigmaq
