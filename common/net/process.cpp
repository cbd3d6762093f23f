#include "common/net/process.h"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <random>
#include <utility>

#include "common/protocol/codec.h"

namespace sigmaq {

Seconds AwakeClock::now() {
  constexpr Seconds kLongestStep = 1;
  const auto previous = std::exchange(read_at_, std::chrono::steady_clock::now());
  elapsed_ += std::min(kLongestStep, std::chrono::duration<Seconds>(read_at_ - previous).count());
  return elapsed_;
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return printable(name.data());
}

std::uint64_t random_id() {
  std::random_device source;
  return std::uniform_int_distribution<std::uint64_t>(1, std::uint64_t(1) << 62)(source);
}

void tune_process_for_transfers() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
}

}  // namespace sigmaq
