#pragma once

#include <omp.h>
#include <sched.h>

#include <vector>

#include "common/support/resources.h"

namespace sigmaq {

// Those on which OpenMP's threads may run. Where it binds them, as under OMP_PROC_BIND or OMP_PLACES, it has
// pinned the first before main, and that thread's own mask shows a single place.
inline cpu_set_t cores_of_openmp() {
  if (omp_get_num_places() == 0) return cores_of_this_thread();
  constexpr auto kBindToPrimary = omp_proc_bind_t(2);  // compilers differ in their name for it
  cpu_set_t cores{};
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> numbers(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, numbers.data());
    for (const int core : numbers) CPU_SET(core, &cores);
    // All threads then share the first one's place.
    if (omp_get_proc_bind() == kBindToPrimary) break;
  }
  return cores;
}

}  // namespace sigmaq
