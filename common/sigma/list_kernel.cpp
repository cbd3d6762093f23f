// Pair groups. Two determinants are coupled only if they become the same without two of their electrons, so
// the determinants are grouped by every such remainder and V acts inside each group.
//
// In a folded sector x is its own mirror image under alpha <-> beta, and so is every group. Only one of each
// two mirrored groups is multiplied, and folding the result adds the other.
#include <atomic>
#include <cstring>
#include <list>
#include <map>
#include <mutex>
#include <numeric>

#include "common/chemistry/folding.h"
#include "common/chemistry/slater_condon.h"
#include "common/sigma/group_builder.h"
#include "common/sigma/kernel.h"
#include "common/sigma/pair_integrals.h"
#include "common/simd/tile_products.h"
#include "common/support/progress.h"

namespace sigmaq {
namespace {

// Which two electrons are removed. A batch is the rows that share an alpha remainder, one row, or one column.
enum PairKind { kOppositeSpins, kBothBeta, kBothAlpha };

struct Batch {
  enum State : std::uint8_t { kNew, kEmpty, kKept, kRebuilt };

  std::uint32_t id = 0;
  std::uint32_t size = 0;
  State state = kNew;
  Groups groups;
};

// Memory for kept groups, taken from a shared allowance in large pieces.
class Arena {
 public:
  explicit Arena(std::atomic<std::int64_t>& allowance) : allowance_(allowance) {}
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena() { allowance_ += std::int64_t(taken_); }

  // Returns null when the allowance is spent.
  const void* keep(const void* data, std::size_t bytes) {
    const std::size_t words = (bytes + 7) / 8;
    if (pieces_.empty() || used_ + words > pieces_.back().size()) {
      // Growing by a quarter bounds the waste, and untouched pages cost nothing.
      const std::size_t piece = 8 * std::max(words, std::max<std::size_t>(taken_ / 32, 1 << 10));
      const std::size_t size = std::int64_t(piece) <= allowance_ ? piece : 8 * words;
      if (allowance_.fetch_sub(std::int64_t(size)) < std::int64_t(size))
        return allowance_ += std::int64_t(size), nullptr;
      pieces_.emplace_back(size / 8);
      taken_ += size;
      used_ = 0;
    }
    used_ += words;
    return std::memcpy(&pieces_.back()[used_ - words], data, bytes);
  }

 private:
  std::atomic<std::int64_t>& allowance_;
  std::vector<LargeVector<std::uint64_t>> pieces_;
  std::size_t used_ = 0;
  std::size_t taken_ = 0;
};

// The groups that hold a determinant of some rows.
struct Index {
  Interval rows;
  std::array<std::vector<Batch>, 3> batches;   // by kind
  std::array<std::vector<Interval>, 3> runs;   // of batches, for one thread at a time
  std::vector<std::unique_ptr<Arena>> arenas;  // by thread
};

struct LabelData {
  Space unfolded;
  Vector diagonal;
  Lists<std::uint32_t> column_rows;          // by beta string
  LargeVector<std::uint32_t> column_places;  // beside column_rows: the place in that row
  std::array<std::list<Index>, 2> indexes;   // unfolded, folded
};

class ListKernel : public Kernel {
 public:
  ListKernel(const Integrals& integrals, const Space& space, std::size_t spare_memory)
      : space_(space),
        diagonal_(integrals, space),
        allowance_(std::int64_t(spare_memory)),
        threads_(omp_get_max_threads()) {
    const bool is_shared = space.strings[kAlpha] == space.strings[kBeta];
    const auto removals = [&](Spin spin, int electrons) {
      return std::make_shared<const Removals>(find_removals(*space.strings[spin], space.symmetry, electrons));
    };
    removals_ = {removals(kBeta, 1), removals(kBeta, 2), nullptr};
    removals_[kBothAlpha] = is_shared ? removals_[kBothBeta] : removals(kAlpha, 2);
    alpha_parents_ = (is_shared ? removals_[kOppositeSpins] : removals(kAlpha, 1))->parents();
    const auto pairs = [&](Spin first, Spin second) {
      // A table must cost no more to fill than the products do, and a small one is always worth having.
      const std::size_t bytes =
          std::max<std::size_t>(4 << 20, std::min<std::size_t>(std::max<std::int64_t>(allowance_, 0) / 2 +
                                                                   2 * integrals.opposite_spin->bytes(),
                                                               space.size() << 14));
      auto table = std::make_shared<const PairIntegrals>(integrals, space, first, second, bytes);
      allowance_ -= std::int64_t(table->bytes());
      return table;
    };
    pairs_ = {pairs(kAlpha, kBeta), pairs(kBeta, kBeta), nullptr};
    pairs_[kBothAlpha] = is_shared && integrals.spins_are_alike() ? pairs_[kBothBeta] : pairs(kAlpha, kAlpha);
    seconds_ = clock_.seconds();
  }

  void load(const Space& part, Vector x, int width) override {
    part_ = &part;
    width_ = width;
    stride_ = int(std::bit_ceil(unsigned(width)));
    label_ = &labels_[part.sector.label];
    if (label_->unfolded.row_start.empty()) {
      label_->unfolded = space_.sector_of({part.sector.label, 0});
      label_->diagonal = diagonal_.of(label_->unfolded);
    }
    if (!is_folded() && label_->column_rows.size() == 0) find_columns();
    if (!is_folded() && stride_ == width) return x_.swap(x);
    x_.clear();
    x_.resize(label_->unfolded.size() * stride_);
    if (stride_ != width || part.sector.flip < 0)
      parallel_runs(x_.size(), 1 << 16, [&](std::size_t first, std::size_t last) {
        std::fill(x_.data() + first, x_.data() + last, 0.0);
      });
    for_each_unfolded(part, label_->unfolded, label_->unfolded.row_start,
                      [&](std::size_t function, std::size_t place, double weight) {
                        for (int v = 0; v < width; ++v)
                          x_[place * stride_ + v] = weight * x[function * width + v];
                      });
  }

  void multiply(Interval functions, double* sigma) override {
    if (functions.empty()) return;
    const Interval rows = part_->rows_holding(functions);
    Index& index = index_for(rows);
    const Space& unfolded = label_->unfolded;
    summed_ = {is_folded() ? 0 : unfolded.row_start[rows.first], unfolded.row_start[rows.last]};
    sums_.resize(std::min<std::size_t>(threads_.size(), kMostSigmaCopies));
    parallel_for(sums_.size(), [&](std::size_t copy) { sums_[copy].assign(summed_.size() * stride_, 0.0); });
    for (const PairKind kind : {kOppositeSpins, kBothBeta, kBothAlpha})
      parallel_for(index.runs[kind].size(), [&](std::size_t run) {
        for (std::size_t b = index.runs[kind][run].first; b < index.runs[kind][run].last; ++b)
          multiply_batch(kind, index.batches[kind][b], index);
      });
    if (stride_ == 1) collect<1>(functions, rows, sigma);
    if (stride_ == 2) collect<2>(functions, rows, sigma);
    if (stride_ == 4) collect<4>(functions, rows, sigma);
    if (stride_ == kWidestBlock) collect<kWidestBlock>(functions, rows, sigma);
    if (std::ranges::all_of(threads_, [](const ThreadData& data) { return data.rebuilt_bytes == 0; }))
      for (ThreadData& data : threads_) data.builder = GroupBuilder();
  }

  IndexStatistics statistics() const override {
    IndexStatistics statistics{seconds_};
    std::size_t rebuilt = 0;
    for (const ThreadData& data : threads_) {
      statistics.seconds_in_products += data.seconds / double(threads_.size());
      statistics.bytes += data.kept_bytes;
      rebuilt += data.rebuilt_bytes;
    }
    if (rebuilt != 0) statistics.kept = double(statistics.bytes) / double(statistics.bytes + rebuilt);
    return statistics;
  }

 private:
  struct alignas(64) ThreadData {
    GroupBuilder builder;
    BatchContents contents;
    Vector batch;
    std::array<Vector, 3> scratch;  // by kind
    double seconds = 0;
    std::size_t kept_bytes = 0;
    std::size_t rebuilt_bytes = 0;
  };

  bool is_folded() const { return part_->sector.flip != 0; }

  // Adds up the copies of σ and the diagonal, and folds them.
  template <int kStride>
  void collect(Interval functions, Interval rows, double* sigma) const {
    const Space& unfolded = label_->unfolded;
    const double mirrored = is_folded() ? 2 : 1;
    for_each_function(*part_, unfolded, unfolded.row_start, rows,
                      [&](std::size_t function, const auto& terms) {
                        if (!functions.contains(function)) return;
                        std::array<double, kStride> total{};
                        for (const Term& term : terms) {
                          const double* x = &x_[term.place * kStride];
                          for (int v = 0; v < kStride; ++v)
                            total[v] += term.weight * label_->diagonal[term.place] * x[v];
                          for (const Vector& copy : sums_) {
                            const double* sums = &copy[(term.place - summed_.first) * kStride];
                            for (int v = 0; v < kStride; ++v) total[v] += term.weight * mirrored * sums[v];
                          }
                        }
                        double* out = sigma + (function - functions.first) * width_;
                        if (width_ == kStride) return void(std::memcpy(out, total.data(), sizeof total));
                        for (int v = 0; v < width_; ++v) out[v] = total[v];
                      });
  }

  void find_columns() {
    const Space& unfolded = label_->unfolded;
    auto& [start, rows] = label_->column_rows;
    start.resize(space_.strings[kBeta]->size() + 1);
    for (std::uint32_t row = 0; row < unfolded.rows(); ++row)
      for (const std::uint32_t beta : unfolded.betas(row)) ++start[beta + 1];
    std::partial_sum(start.begin(), start.end(), start.begin());
    rows.resize(unfolded.size());
    label_->column_places.resize(unfolded.size());
    std::vector<std::uint64_t> next = start;
    for (std::uint32_t row = 0; row < unfolded.rows(); ++row) {
      std::uint32_t place = 0;
      for (const std::uint32_t beta : unfolded.betas(row)) {
        label_->column_rows.items[next[beta]] = row;
        label_->column_places[next[beta]++] = place++;
      }
    }
  }

  // An index reaches a little past the rows that it was asked for, since a group's share drifts from round to
  // round. One that no longer covers its task grows; far-away tasks get their own.
  Index& index_for(Interval rows) {
    std::list<Index>& indexes = label_->indexes[is_folded() ? 1 : 0];
    Index* best = nullptr;
    for (Index& index : indexes)
      if (index.rows.within(rows).size() == rows.size() &&
          (best == nullptr || index.rows.size() < best->rows.size()))
        best = &index;
    if (best != nullptr) return *best;
    const std::size_t first = part_->row_start[rows.first];
    const std::size_t last = part_->row_start[rows.last];
    const std::size_t margin = (last - first) / 8;
    Interval covered =
        part_->rows_holding({first - std::min(first, margin), std::min(part_->size(), last + margin)});
    if (last - first == part_->size()) covered = {0, part_->rows()};
    std::erase_if(indexes, [&](const Index& old) {
      if (old.rows.within(rows).empty()) return false;
      covered = {std::min(covered.first, old.rows.first), std::max(covered.last, old.rows.last)};
      return true;
    });
    Index& index = indexes.emplace_back();
    index.rows = covered;
    for (std::size_t t = 0; t < threads_.size(); ++t)
      index.arenas.push_back(std::make_unique<Arena>(allowance_));
    parallel_for(is_folded() ? 2 : 3, [&](std::size_t kind) { list_batches(PairKind(kind), index); });
    return index;
  }

  void list_batches(PairKind kind, Index& index) const {
    const std::size_t count = kind == kOppositeSpins
                                  ? alpha_parents_.size()
                                  : space_.strings[kind == kBothBeta ? kAlpha : kBeta]->size();
    std::vector<Batch>& batches = index.batches[kind];
    BatchContents contents;
    std::size_t total = 0;
    for (std::uint32_t id = 0; id < count && removals_[kind]->remainders != 0; ++id) {
      describe(kind, id, index.rows, contents);
      std::size_t size = 0;
      bool has_target = false;
      for (const Segment& segment : contents.segments)
        size += segment.strings.size(), has_target |= !segment.targets.empty();
      if (size < 2 || !has_target) continue;
      batches.push_back({id, std::uint32_t(size), Batch::kNew, {}});
      total += size;
    }
    // The few huge batches go first, so that no thread is left alone with one at the end.
    const std::size_t run_size = total / (128 * threads_.size()) + 256;
    const auto small = std::stable_partition(batches.begin(), batches.end(),
                                             [&](const Batch& batch) { return batch.size > run_size; });
    std::stable_sort(batches.begin(), small, [](const Batch& a, const Batch& b) { return a.size > b.size; });
    for (std::size_t first = 0, last = 0; first < batches.size(); first = last) {
      for (std::size_t size = 0; last < batches.size() && size < run_size; ++last) size += batches[last].size;
      index.runs[kind].push_back({first, last});
    }
  }

  // Calls visit(row, removal) for the rows of a batch that is not a column.
  template <class Visit>
  void for_each_row(PairKind kind, std::uint32_t id, Visit visit) const {
    if (kind == kBothBeta) return visit(Removal{id, 0});
    for (const Removal parent : alpha_parents_[id]) visit(parent);
  }

  void describe(PairKind kind, std::uint32_t id, Interval rows, BatchContents& contents) const {
    const PairIntegrals& pairs = *pairs_[kind];
    contents.removals = removals_[kind].get();
    contents.code_bits = pairs.code_bits();
    contents.last_remainder = kind == kOppositeSpins && is_folded() ? id : kNoString;
    contents.segments.clear();
    const auto add = [&](std::span<const std::uint32_t> strings, Interval target_strings, Removal lost) {
      const auto place = [&](std::size_t string) -> std::size_t {
        if (strings.empty() || string <= strings.front()) return 0;
        return string > strings.back() ? strings.size()
                                       : std::ranges::lower_bound(strings, string) - strings.begin();
      };
      contents.segments.push_back({strings,
                                   {place(target_strings.first), place(target_strings.last)},
                                   pairs.codes() + 2 * std::size_t(lost.removed()) * space_.orbitals(),
                                   lost.tag & 1});
    };
    if (kind == kBothAlpha) return add(label_->column_rows[id], rows, {});
    for_each_row(kind, id, [&](Removal row) {
      // Determinant (a, b) belongs to row a, or when folded to row max(a, b).
      Interval targets;
      if (rows.contains(row.other)) targets = {0, is_folded() ? rows.last : kNoString};
      if (row.other < rows.first && is_folded()) targets = rows;
      add(label_->unfolded.betas(row.other), targets, row);
    });
  }

  Groups build(PairKind kind, Batch& batch, Index& index, ThreadData& data) {
    const Stopwatch clock;
    describe(kind, batch.id, index.rows, data.contents);
    const auto [groups, bytes] = data.builder.build(data.contents);
    if (batch.state != Batch::kNew) return groups;
    batch.groups = groups;
    batch.groups.members =
        bytes == 0 ? nullptr : index.arenas[omp_get_thread_num()]->keep(groups.members, bytes);
    batch.state = bytes == 0                        ? Batch::kEmpty
                  : batch.groups.members == nullptr ? Batch::kRebuilt
                                                    : Batch::kKept;
    (batch.state == Batch::kRebuilt ? data.rebuilt_bytes : data.kept_bytes) += bytes;
    if (batch.state == Batch::kKept) data.seconds += clock.seconds();
    return groups;
  }

  void multiply_batch(PairKind kind, Batch& batch, Index& index) {
    ThreadData& data = threads_[omp_get_thread_num()];
    const Groups groups = batch.state == Batch::kNew || batch.state == Batch::kRebuilt
                              ? build(kind, batch, index, data)
                              : batch.groups;
    if (batch.state == Batch::kEmpty) return;
    if (data.batch.size() < std::size_t(batch.size) * 2 * stride_)
      data.batch = Vector(), data.batch.resize(std::size_t(batch.size) * 2 * stride_);
    if (stride_ == 1) return multiply_gathered<1>(kind, batch.id, groups, data);
    if (stride_ == 2) return multiply_gathered<2>(kind, batch.id, groups, data);
    if (stride_ == 4) return multiply_gathered<4>(kind, batch.id, groups, data);
    multiply_gathered<kWidestBlock>(kind, batch.id, groups, data);
  }

  // A batch's x and σ are gathered side by side, so that its groups work in cache and alone.
  template <int kStride>
  void multiply_gathered(PairKind kind, std::uint32_t id, const Groups& groups, ThreadData& data) {
    const std::uint64_t* const row_start = label_->unfolded.row_start.data();
    const auto for_each_run = [&](auto visit) {
      double* local = data.batch.data();
      if (kind == kBothAlpha) {
        for (std::size_t i = label_->column_rows.start[id]; i < label_->column_rows.start[id + 1];
             ++i, local += 2 * kStride)
          visit(0, row_start[label_->column_rows.items[i]] + label_->column_places[i], 1, local);
        return;
      }
      for_each_row(kind, id, [&](Removal row) {
        const std::size_t count = row_start[row.other + 1] - row_start[row.other];
        visit(row.other, row_start[row.other], count, local);
        local += 2 * kStride * count;
      });
    };
    for_each_run([&](std::size_t, std::size_t first, std::size_t count, double* local) {
      const double* x = x_.data() + first * kStride;
#pragma omp simd
      for (std::size_t i = 0; i < count; ++i)
        for (int v = 0; v < kStride; ++v)
          local[2 * kStride * i + v] = x[kStride * i + v], local[2 * kStride * i + kStride + v] = 0;
    });
    pairs_[kind]->multiply(groups, kStride, data.batch.data(), data.scratch[kind]);
    const std::size_t copy = omp_get_thread_num() % sums_.size();
    const bool must_lock = kind == kOppositeSpins && threads_.size() > sums_.size();
    for_each_run([&](std::size_t row, std::size_t first, std::size_t count, const double* local) {
      if (!summed_.contains(first)) return;
      std::unique_lock turn(row_locks_[(row * kMostSigmaCopies + copy) % row_locks_.size()], std::defer_lock);
      if (must_lock) turn.lock();
      double* sums = sums_[copy].data() + (first - summed_.first) * kStride;
#pragma omp simd
      for (std::size_t i = 0; i < count; ++i)
        for (int v = 0; v < kStride; ++v) sums[kStride * i + v] += local[2 * kStride * i + kStride + v];
    });
  }

  Stopwatch clock_;
  const Space& space_;
  Diagonal diagonal_;
  std::atomic<std::int64_t> allowance_;
  std::array<std::shared_ptr<const Removals>, 3>
      removals_;  // by kind: from the strings that vary in a segment
  std::array<std::shared_ptr<const PairIntegrals>, 3> pairs_;  // by kind
  Lists<Removal> alpha_parents_;
  std::map<int, LabelData> labels_;
  std::vector<ThreadData> threads_;
  std::vector<std::mutex> row_locks_{4096};
  double seconds_ = 0;

  const Space* part_ = nullptr;
  LabelData* label_ = nullptr;
  int width_ = 0;
  int stride_ = 0;  // the width, padded to a power of two
  Vector x_;        // unfolded
  Interval summed_;
  std::vector<Vector> sums_;
};

}  // namespace

std::unique_ptr<Kernel> make_list_kernel(const Integrals& integrals, const Space& space,
                                         std::size_t spare_memory) {
  return std::make_unique<ListKernel>(integrals, space, spare_memory);
}

}  // namespace sigmaq
