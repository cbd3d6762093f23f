#pragma once

#include <functional>
#include <map>
#include <memory>

#include "common/algebra/small_matrices.h"
#include "common/simd/rounding.h"
#include "common/support/scratch_file.h"

// The master's record of the trial vectors. Every basis vector is a known combination of them, so a lost
// shard loses nothing that cannot be made again.
namespace sigmaq {

class VectorLog;

// A whole vector in the log's file, as RoundedRuns or as doubles.
class LogEntry {
 public:
  LogEntry(VectorLog& log, std::size_t size, bool is_rounded);
  LogEntry(const LogEntry&) = delete;
  LogEntry& operator=(const LogEntry&) = delete;
  ~LogEntry();

  VectorLog& log() const { return *log_; }
  std::size_t size() const { return size_; }
  bool is_rounded() const { return is_rounded_; }
  std::uint64_t bytes() const { return offset_of(size_); }

  // In a rounded entry, these begin at a multiple of kRoundedRun.
  void write(std::size_t first, ByteView numbers);
  void add_to(std::size_t first, double factor, std::span<double> sums) const;

  // At some rows, which are rising.
  std::vector<double> values_at(std::span<const std::size_t> rows) const;
  void save(const std::function<void(ByteView)>& write) const;

 private:
  std::uint64_t offset_of(std::size_t row) const {
    return is_rounded_ ? rounded_runs(row) * sizeof(RoundedRun) : row * sizeof(double);
  }

  std::shared_ptr<VectorLog> log_;
  std::size_t size_;
  bool is_rounded_;
  std::uint64_t place_;
};

// It is made as a shared pointer, and lasts as long as any entry does.
class VectorLog : public std::enable_shared_from_this<VectorLog> {
 public:
  explicit VectorLog(const ScratchFolder& folder) : file_(folder, "the log of trial vectors") {}

 private:
  friend class LogEntry;

  std::uint64_t take_place(std::uint64_t bytes);
  void free_place(std::uint64_t place, std::uint64_t bytes);

  ScratchFile file_;
  // From the start of each to its end. Neighbours are joined, since entries of many sizes come and go.
  std::map<std::uint64_t, std::uint64_t> gaps_{{0, UINT64_MAX}};
};

// Some vectors, as combinations of entries.
struct Recipes {
  std::vector<std::shared_ptr<const LogEntry>> entries{};
  Matrix factors{};  // a row for each entry, and a column for each vector

  static Recipes of(std::shared_ptr<const LogEntry> entry) {
    return {{std::move(entry)}, Matrix::Ones(1, 1)};
  }

  Eigen::Index count() const { return factors.cols(); }
  Recipes column(Eigen::Index k) const { return {entries, factors.col(k)}; }
  Recipes times(const Matrix& mix) const { return {entries, factors * mix}; }
  static Recipes side_by_side(const std::vector<const Recipes*>& parts);

  // Of the first vector, from a multiple of kRoundedRun.
  void read(std::size_t first, std::span<double> values) const;

  // The same vectors, with one new entry each if their entries have grown too many.
  Recipes shortened(VectorLog& log) const;
};

// So many rows of a long vector pass through the master at a time.
constexpr std::size_t kRowsInTransit = std::size_t{1} << 19;

// Writes a vector that read(first row, values) gives in order.
Recipes write_to_log(VectorLog& log, std::size_t size,
                     const std::function<void(std::size_t, std::span<double>)>& read);

}  // namespace sigmaq
