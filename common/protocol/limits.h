#pragma once

#include <cstddef>
#include <cstdint>

namespace sigmaq {

using Seconds = double;

constexpr std::uint32_t kProtocolVersion = 3;

constexpr std::size_t kMostFrameBytes = std::size_t(1) << 20;
constexpr std::size_t kMostTextBytes = 400;
constexpr std::size_t kMostListItems = 1024;
constexpr std::size_t kMostEnclosedBytes = std::size_t(8) << 10;
constexpr std::size_t kMostEnclosedInAll = kMostFrameBytes / 4;
constexpr std::uint32_t kMostPieces = 8;
constexpr std::uint32_t kMostUnits = 1 << 16;
constexpr std::uint32_t kUnitsOfAStep = 1000;  // only for the status
constexpr std::uint64_t kMostBlobBytes = std::uint64_t(1) << 40;
constexpr std::size_t kMostPeers = 20'000;
constexpr std::size_t kMostMasters = 64;

// The protocol's clocks and sizes. Programs use these values; simulations shrink them.
struct Tuning {
  Seconds heartbeat = 0.5;  // every state is sent again this often
  Seconds patience = 2;     // before a master works alone, or a chunk is asked for again
  Seconds lease = 10;       // a peer that is silent for this long is gone
  std::size_t chunk_bytes = std::size_t(256) << 10;
  std::size_t enclosed_bytes = kMostEnclosedBytes;
  std::size_t batch_bytes = std::size_t(4) << 20;      // a batch takes no further parcel past this
  std::size_t backlog_bytes = std::size_t(256) << 20;  // a group that holds more ends its stream for now
};

}  // namespace sigmaq
