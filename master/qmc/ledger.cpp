#include "master/qmc/ledger.h"

#include <algorithm>
#include <utility>

namespace sigmaq {

std::size_t Ledger::include(const QmcSeries& series) {
  for (std::size_t index = 0; index < series_.size(); ++index)
    if (series_[index].time_step == series.time_step) return index;
  series_.push_back({series, {}, 0});
  return series_.size() - 1;
}

bool Ledger::add(const BlockRecord& record) {
  Series& series = series_.at(record.series);
  Chain& chain = series.chains[record.stream];
  const Cell cell{record.first, record.strides, record.sums};
  const std::uint64_t end = record.first + record.strides;
  if (record.first >= chain.end) {
    if (record.first > chain.end) chain.gaps.emplace_back(chain.end, record.first);
    chain.end = end;
    append(cell, series.block_strides, chain.cells);
  } else {
    const auto gap = std::ranges::find_if(chain.gaps, [&](const auto& missing) {
      return missing.first <= record.first && end <= missing.second;
    });
    if (gap == chain.gaps.end()) return false;
    if (const std::uint64_t from = std::exchange(gap->first, end); from < record.first)
      chain.gaps.emplace_back(from, record.first);
    chain.cells.insert(std::ranges::upper_bound(chain.cells, cell.first, {}, &Cell::first), cell);
    ++cells_;
  }
  series.strides += record.strides;
  while (cells_ > most_cells_ && cells_per_doubling_ > 1) coarsen();
  return true;
}

void Ledger::append(const Cell& cell, std::uint64_t block_strides, LargeVector<Cell>& cells) {
  if (cells.empty() || cell.first >= cell_end(cells.back().first, block_strides, cells_per_doubling_)) {
    cells.push_back(cell);
    ++cells_;
  } else {
    cells.back().strides += cell.strides;
    cells.back().sums.add(cell.sums);
  }
}

void Ledger::coarsen() {
  cells_per_doubling_ /= 2;
  cells_ = 0;
  for (Series& series : series_)
    for (auto& [stream, chain] : series.chains)
      for (const Cell& cell : std::exchange(chain.cells, {})) append(cell, series.block_strides, chain.cells);
}

}  // namespace sigmaq
