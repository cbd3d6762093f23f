#pragma once

#include <cstdint>

#include "common/net/uplink.h"

namespace sigmaq {

struct TunnelOptions {
  Destination destination;
  Address listen;
  std::uint64_t memory = 0;  // for the cache
  Monitor monitor;           // its stop leaves the programs below waiting for a restart
};

void run_tunnel(const TunnelOptions& options);

}  // namespace sigmaq
