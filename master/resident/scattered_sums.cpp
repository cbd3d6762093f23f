#include "master/resident/scattered_sums.h"

#include <algorithm>
#include <cmath>

namespace sigmaq {
namespace {

constexpr std::size_t kEntriesInABlock = 1024;

}  // namespace

// At this width, one window's sums take as much memory as the blocks that wait in all.
ScatteredSums::ScatteredSums(std::size_t size, const ScratchFolder& folder)
    : file_(folder, "the guess"),
      width_(1 + std::size_t(std::sqrt(double(size) * kEntriesInABlock * sizeof(Entry) / sizeof(double)))),
      windows_(size / width_ + 1) {}

void ScatteredSums::add(std::size_t place, double value) {
  Window& window = windows_[place / width_];
  window.waiting.push_back({place % width_, value});
  if (window.waiting.size() < kEntriesInABlock) return;
  file_.write(end_, std::as_bytes(std::span(window.waiting)));
  window.blocks.push_back(std::exchange(end_, end_ + kEntriesInABlock * sizeof(Entry)));
  window.waiting.clear();
}

void ScatteredSums::open(std::size_t window) {
  opened_ = window;
  sums_.assign(width_, 0.0);
  std::vector<Entry> block(kEntriesInABlock);
  for (const std::uint64_t offset : windows_[window].blocks) {
    file_.read(offset, std::as_writable_bytes(std::span(block)));
    for (const Entry entry : block) sums_[entry.place] += entry.value;
  }
  for (const Entry entry : windows_[window].waiting) sums_[entry.place] += entry.value;
}

void ScatteredSums::read(std::size_t first, std::span<double> values) {
  while (!values.empty()) {
    if (first / width_ != opened_) open(first / width_);
    const std::size_t count = std::min(values.size(), width_ - first % width_);
    std::copy_n(&sums_[first % width_], count, values.begin());
    values = values.subspan(count);
    first += count;
  }
}

}  // namespace sigmaq
