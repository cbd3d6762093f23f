#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "common/protocol/limits.h"

namespace sigmaq {

// The longest that an event loop waits before it looks at its timers.
constexpr Seconds kTick = 0.1;

using SocketHandle = void*;

// Returns when a socket or the file descriptor has input, when a signal comes, or after `timeout`.
void wait_for_input(const std::vector<SocketHandle>& sockets, Seconds timeout, int descriptor = -1);

// Counts only the time for which this process was awake: one that was frozen must not take its own absence
// for the silence of its peers. Read it at least once a tick.
class AwakeClock {
 public:
  Seconds now();

 private:
  std::chrono::steady_clock::time_point read_at_ = std::chrono::steady_clock::now();
  Seconds elapsed_ = 0;
};

std::string host_name();
std::uint64_t random_id();

// For a program's main. Allows as many connections as the system does, and keeps buffers for reuse, which
// saves a page fault for every 4 KiB that passes through.
void tune_process_for_transfers();

}  // namespace sigmaq
