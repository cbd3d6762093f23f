#pragma once

#include <vector>

#include "common/protocol/limits.h"

namespace sigmaq {

using SocketHandle = void*;

// Returns when a socket or the file descriptor has input, when a signal comes, or after `timeout`.
void wait_for_input(const std::vector<SocketHandle>& sockets, Seconds timeout, int descriptor = -1);

}  // namespace sigmaq
