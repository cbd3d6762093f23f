#pragma once

#include <map>
#include <utility>
#include <vector>

#include "common/jobs/qmc_job.h"
#include "common/support/large_vector.h"

namespace sigmaq {

// The blocks of a run, in memory, each counted once. To keep to its memory, it joins neighbours.
class Ledger {
 public:
  struct Cell {
    std::uint64_t first = 0;
    std::uint64_t strides = 0;
    qmc::Block sums;
  };
  struct Chain {
    LargeVector<Cell> cells;  // so that the memory budget sees short ones too
    std::uint64_t end = 0;    // of its latest record
    // From where to where strides are missing. A group that outlives its master may serve two directories.
    std::vector<std::pair<std::uint64_t, std::uint64_t>> gaps;
  };
  struct Series : QmcSeries {
    std::map<std::uint64_t, Chain> chains;  // by stream
    std::uint64_t strides = 0;

    std::uint64_t whole_blocks() const { return strides / block_strides; }
  };

  // With its share of an analysis or of a CSV file. More than the default would only slow the analysis down.
  static constexpr double kBytesOfACell = 1 << 10, kMostBytes = 1 << 30;

  explicit Ledger(double bytes = kMostBytes)
      : most_cells_(std::size_t(std::min(bytes, kMostBytes) / kBytesOfACell)) {}

  // The index of the series with that time step, which is added if it is new.
  std::size_t include(const QmcSeries& series);
  // Returns false, and changes nothing, if this one's place is taken.
  bool add(const BlockRecord& record);

  const std::vector<Series>& series() const { return series_; }

 private:
  void append(const Cell& cell, std::uint64_t block_strides, LargeVector<Cell>& cells);
  void coarsen();

  std::vector<Series> series_;
  std::size_t most_cells_;
  std::size_t cells_ = 0;
  std::uint64_t cells_per_doubling_ = kCellsPerDoubling;
};

}  // namespace sigmaq
