#pragma once

#include <sched.h>

#include <cstddef>
#include <string>
#include <string_view>

namespace sigmaq {

constexpr int kMostThreads = 4096;

struct Resources {
  int threads = 1;
  std::size_t memory = 0;  // bytes

  bool operator==(const Resources&) const = default;
};

// Its affinity mask. Programs that compute want cores_of_openmp instead.
cpu_set_t cores_of_this_thread();

// What the machine, those cores, the cgroup, the batch job and ulimit leave to this process.
Resources allowed_resources(const cpu_set_t& mask = cores_of_this_thread());

// For programs, before they start threads. A heap for each would use up what `ulimit -v` allows.
void share_one_heap_under_ulimit();

// "8G", "512MiB", "1.5 gb": powers of 1024. A bare number is bytes. Throws InputError.
std::size_t parse_bytes(std::string_view text);

std::string format_bytes(double bytes);

}  // namespace sigmaq
