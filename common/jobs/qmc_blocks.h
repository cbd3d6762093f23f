#pragma once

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

  static auto fields(auto& m) { return std::tie(m.stream, m.series, m.first, m.strides, m.sums); }
};

// The blocks of a stream are kept in cells that lengthen as it ages, so that a long run takes little room:
// there are this many between block 2^k and block 2^(k+1).
constexpr std::uint64_t kCellsPerDoubling = 128;

// The stride at which the cell of `stride` ends. A coarser grid has no boundary that a finer one lacks.
std::uint64_t cell_end(std::uint64_t stride, std::uint64_t block_strides,
                       std::uint64_t cells_per_doubling = kCellsPerDoubling);

// Throws std::runtime_error on a record that no worker of a job with so many series could make.
void check(const BlockRecord& record, std::size_t series);

struct QmcParcel {
  std::vector<BlockRecord> records;
  std::vector<double> walkers;  // a few, now and then, for the pool

  static auto fields(auto& m) { return std::tie(m.records, m.walkers); }
};

Bytes encode(const QmcParcel& parcel);
// Takes any number of parcels. Throws std::runtime_error unless they fit a job of that shape.
QmcParcel decode_parcels(ByteView bytes, std::size_t series, int electrons);

}  // namespace sigmaq
