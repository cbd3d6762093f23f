#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/qmc/block.h"
#include "common/support/bytes.h"

namespace sigmaq {

// A stream is one population of one worker, and a stride is one Population::advance() that measures. A record
// is adjacent strides of a stream: a block, a part of one, or several.
struct BlockRecord {
  std::uint64_t stream = 0;
  std::uint64_t series = 0;  // which of the run's time steps
  std::uint64_t first = 0;
  std::uint64_t strides = 0;
  qmc::Block sums;
};

// The blocks of a stream are kept in cells that lengthen as it ages, so that a long run takes little room:
// there are this many between block 2^k and block 2^(k+1).
constexpr std::uint64_t kCellsPerDoubling = 128;

// The stride at which the cell of `stride` ends. A coarser grid has no boundary that a finer one lacks.
std::uint64_t cell_end(std::uint64_t stride, std::uint64_t block_strides,
                       std::uint64_t cells_per_doubling = kCellsPerDoubling);

// Run directories hold these bytes. Decoding throws std::runtime_error on a record that no worker could make.
Bytes encode(std::span<const BlockRecord> records);
std::vector<BlockRecord> decode_records(ByteView bytes, std::size_t series);

}  // namespace sigmaq
