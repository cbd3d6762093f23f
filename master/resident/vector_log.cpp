#include "master/resident/vector_log.h"

#include <unordered_map>

#include "common/support/large_vector.h"
#include "common/support/parallel.h"

namespace sigmaq {
namespace {

constexpr std::size_t kRowsInCache = 1 << 14;

}  // namespace

std::uint64_t VectorLog::take_place(std::uint64_t bytes) {
  auto gap = gaps_.extract(
      std::ranges::find_if(gaps_, [&](const auto& each) { return each.second - each.first >= bytes; }));
  const std::uint64_t place = std::exchange(gap.key(), gap.key() + bytes);
  if (gap.key() != gap.mapped()) gaps_.insert(std::move(gap));
  return place;
}

void VectorLog::free_place(std::uint64_t place, std::uint64_t bytes) {
  const auto next = gaps_.extract(place + bytes);
  const std::uint64_t end = next ? next.mapped() : place + bytes;
  const auto later = gaps_.lower_bound(place);
  if (later != gaps_.begin() && std::prev(later)->second == place) place = std::prev(later)->first;
  gaps_[place] = end;
}

LogEntry::LogEntry(VectorLog& log, std::size_t size, bool is_rounded)
    : log_(log.shared_from_this()), size_(size), is_rounded_(is_rounded), place_(log.take_place(bytes())) {}

LogEntry::~LogEntry() { log_->free_place(place_, bytes()); }

void LogEntry::write(std::size_t first, ByteView numbers) {
  if (first > size_ || offset_of(first) + numbers.size() > bytes())
    throw std::runtime_error("a piece of a trial vector lies outside it");
  log_->file_.write(place_ + offset_of(first), numbers);
}

void LogEntry::add_to(std::size_t first, double factor, std::span<double> sums) const {
  std::array<double, kRowsInCache> numbers;
  for (std::size_t done = 0; done < sums.size(); done += kRowsInCache) {
    const std::span some = sums.subspan(done, std::min(kRowsInCache, sums.size() - done));
    log_->file_.read(place_ + offset_of(first + done),
                     std::as_writable_bytes(std::span(numbers)).first(offset_of(some.size())));
    if (is_rounded_) {
      add_runs(reinterpret_cast<const RoundedRun*>(numbers.data()), factor, some);
    } else {
      for (std::size_t i = 0; i < some.size(); ++i) some[i] += factor * numbers[i];
    }
  }
}

std::vector<double> LogEntry::values_at(std::span<const std::size_t> rows) const {
  // One read of so many rows costs no more than a second read does.
  constexpr std::size_t kNearby = 8 * kRoundedRun;
  std::vector<double> values;
  std::vector<double> window;
  for (auto next = rows.begin(); next != rows.end();) {
    const std::size_t first = *next / kRoundedRun * kRoundedRun;
    auto last = next + 1;
    while (last != rows.end() && *last - last[-1] < kNearby && *last - first < kRowsInCache) ++last;
    window.assign(last[-1] + 1 - first, 0.0);
    add_to(first, 1, window);
    for (; next != last; ++next) values.push_back(window[*next - first]);
  }
  return values;
}

void LogEntry::save(const std::function<void(ByteView)>& write) const {
  Bytes piece;
  for (std::uint64_t done = 0; done < bytes(); done += piece.size()) {
    piece.resize(std::min<std::uint64_t>(kRowsInTransit, bytes() - done));
    log_->file_.read(place_ + done, piece);
    write(piece);
  }
}

Recipes Recipes::side_by_side(const std::vector<const Recipes*>& parts) {
  Recipes all;
  std::unordered_map<const LogEntry*, Eigen::Index> row_of;
  Eigen::Index columns = 0;
  for (const Recipes* part : parts) {
    columns += part->count();
    for (const auto& entry : part->entries)
      if (row_of.try_emplace(entry.get(), std::ssize(all.entries)).second) all.entries.push_back(entry);
  }
  all.factors = Matrix::Zero(std::ssize(all.entries), columns);
  columns = 0;
  for (const Recipes* part : parts) {
    for (Eigen::Index k = 0; k < part->factors.rows(); ++k)
      all.factors.row(row_of[part->entries[k].get()]).segment(columns, part->count()) = part->factors.row(k);
    columns += part->count();
  }
  return all;
}

void Recipes::read(std::size_t first, std::span<double> values) const {
  parallel_runs(values.size(), kRowsInCache, [&](std::size_t from, std::size_t to) {
    const std::span sums = values.subspan(from, to - from);
    std::ranges::fill(sums, 0);
    for (Eigen::Index k = 0; k < factors.rows(); ++k)
      if (factors(k, 0) != 0) entries[k]->add_to(first + from, factors(k, 0), sums);
  });
}

Recipes Recipes::shortened(VectorLog& log) const {
  // In bytes for a row. Most solves end before their log is this long.
  constexpr double kLeastWorthShortening = 32;
  constexpr double kMostForAVector = 2 * sizeof(double);
  if (entries.empty()) return *this;
  const std::size_t size = entries.front()->size();
  double bytes = 0;
  for (const auto& entry : entries)
    bytes += entry->is_rounded() ? double(sizeof(RoundedRun)) / kRoundedRun : sizeof(double);
  if (bytes <= std::max(kLeastWorthShortening, kMostForAVector * double(count()))) return *this;

  std::vector<std::shared_ptr<LogEntry>> results(count());
  for (auto& result : results) result = std::make_shared<LogEntry>(log, size, false);
  const std::size_t rows =
      std::clamp(kRowsInTransit / entries.size() / kRoundedRun * kRoundedRun, kRoundedRun, kRowsInCache);
  parallel_runs(size, rows, [&](std::size_t first, std::size_t last) {
    Matrix columns = Matrix::Zero(Eigen::Index(last - first), std::ssize(entries));
    for (Eigen::Index k = 0; k < columns.cols(); ++k)
      entries[k]->add_to(first, 1, {columns.col(k).data(), last - first});
    const Matrix combined = columns * factors;
    for (Eigen::Index k = 0; k < count(); ++k)
      results[k]->write(first, std::as_bytes(std::span(combined.col(k).data(), last - first)));
  });
  return {{results.begin(), results.end()}, Matrix::Identity(count(), count())};
}

Recipes write_to_log(VectorLog& log, std::size_t size,
                     const std::function<void(std::size_t, std::span<double>)>& read) {
  const auto entry = std::make_shared<LogEntry>(log, size, false);
  Vector values;
  for (std::size_t first = 0; first < size; first += values.size()) {
    values.resize(std::min(kRowsInTransit, size - first));
    read(first, values);
    entry->write(first, std::as_bytes(std::span(values)));
  }
  return Recipes::of(entry);
}

}  // namespace sigmaq
