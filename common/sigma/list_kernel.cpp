// Pair groups. Two determinants are coupled only if they become the same without two of their electrons, so
// the determinants are grouped by every such remainder and V acts inside each group.
#include <cmath>
#include <cstring>
#include <list>
#include <map>
#include <mutex>

#include "common/chemistry/folding.h"
#include "common/chemistry/slater_condon.h"
#include "common/sigma/kernel.h"
#include "common/sigma/list_index.h"
#include "common/sigma/pair_integrals.h"
#include "common/support/stopwatch.h"

namespace sigmaq {
namespace {

// Above any sum of terms in a row of σ, for coefficients of at most 1, bar a coincidence of thousands of
// signs.
double bound_on_sums(const Integrals& integrals, const Space& space) {
  double largest = 0;
  for (const TwoBodyIntegrals* block : integrals.distinct_blocks())
    for (const TwoBodyEntry& entry : block->entries()) largest = std::max(largest, std::abs(entry.value));
  for (const std::vector<double>& one_body : integrals.one_body)
    for (const double value : one_body) largest = std::max(largest, std::abs(value));
  return 16 * largest * (space.electrons(kAlpha) + space.electrons(kBeta));
}

class ListKernel : public Kernel {
 public:
  ListKernel(const Integrals& integrals, const Space& space, std::size_t spare_memory, Summation summation)
      : space_(space),
        rounder_(summation == Summation::kReproducible
                     ? 3 * std::exp2(std::ceil(std::log2(bound_on_sums(integrals, space))))
                     : 0),
        diagonal_(integrals, space),
        index_(std::make_shared<ListIndex>(space, 2)),
        pairs_(integrals, space, index_->tables.pairs, spare_memory),
        threads_(omp_get_max_threads()),
        sums_(std::min(omp_get_max_threads(), kMostSigmaCopies)),
        seconds_(clock_.seconds()) {
    index_->allowance = std::int64_t(spare_memory) -
                        std::int64_t(pairs_.bytes - std::min(pairs_.bytes, pair_table_allowance(integrals)));
  }

  void load(const Space& part, Vector x, int width) override {
    part_ = &part;
    width_ = width;
    stride_ = int(std::bit_ceil(unsigned(width)));
    open_label(part.sector.label);
    if (!is_folded()) label_->batches.find_columns();
    if (!is_folded() && stride_ == width) return x_.swap(x);
    const Space& unfolded = label_->batches.space();
    x_.clear();
    x_.resize(unfolded.size() * stride_);
    if (stride_ != width || part.sector.flip < 0)
      parallel_runs(x_.size(), 1 << 16, [&](std::size_t first, std::size_t last) {
        std::fill(x_.data() + first, x_.data() + last, 0.0);
      });
    const auto copy = [&](std::size_t function, std::size_t place, double weight) {
      for (int v = 0; v < width; ++v) x_[place * stride_ + v] = weight * x[function * width + v];
    };
    const auto copy_widest = [&](std::size_t function, std::size_t place, double weight) {
#pragma omp simd
      for (int v = 0; v < kWidestBlock; ++v)
        x_[place * kWidestBlock + v] = weight * x[function * kWidestBlock + v];
    };
    if (width == kWidestBlock) return for_each_unfolded(part, unfolded, unfolded.row_start, copy_widest);
    for_each_unfolded(part, unfolded, unfolded.row_start, copy);
  }

  void multiply(Interval functions, double* sigma) override {
    if (functions.empty()) return;
    if (stride_ == 1) multiply_with<1>(functions, sigma);
    if (stride_ == 2) multiply_with<2>(functions, sigma);
    if (stride_ == 4) multiply_with<4>(functions, sigma);
    if (stride_ == kWidestBlock) multiply_with<kWidestBlock>(functions, sigma);
    if (statistics().kept == 1)
      for (ThreadData& data : threads_) data.work.builder = GroupBuilder();
  }

  IndexStatistics statistics() const override {
    IndexStatistics statistics{seconds_};
    statistics.list_index = index_;
    std::size_t rebuilt = 0;
    for (const ThreadData& data : threads_) {
      statistics.seconds_in_products += data.work.seconds / double(threads_.size());
      statistics.bytes += data.work.kept_bytes;
      rebuilt += data.work.rebuilt_bytes;
    }
    if (rebuilt != 0) statistics.kept = double(statistics.bytes) / double(statistics.bytes + rebuilt);
    return statistics;
  }

 private:
  struct alignas(64) ThreadData {
    IndexWork work;
    Vector batch;
    std::array<Vector, 3> scratch;  // by kind
  };

  bool is_folded() const { return part_->sector.flip != 0; }

  void open_label(int label) {
    if (!diagonals_.contains(label)) {
      // Only one label's own data is counted in the least memory; that of others must fit beside the index.
      const std::int64_t bytes =
          label_ == nullptr ? 0 : std::int64_t(2 * sizeof(double) * label_diagonal_->size());
      Allowance& allowance = index_->allowance;
      allowance -= bytes;
      charged_ += bytes;
      if (allowance < 0) index_->labels.clear(), diagonals_.clear(), allowance += std::exchange(charged_, 0);
      Space unfolded = space_.sector_of({label, 0});
      Vector diagonal = diagonal_.of(unfolded);
      index_->labels.emplace(label, ListIndex::OfLabel{{index_->tables, std::move(unfolded)}, {}});
      diagonals_.emplace(label, std::move(diagonal));
    }
    label_ = &index_->labels.at(label);
    label_diagonal_ = &diagonals_.at(label);
  }

  // An index reaches a little past the rows that it was asked for, since a group's share drifts from round to
  // round. One that no longer covers its task grows; far-away tasks get their own.
  GroupIndex& index_for(Interval rows) {
    std::list<GroupIndex>& indexes = label_->indexes[is_folded() ? 1 : 0];
    GroupIndex* best = nullptr;
    for (GroupIndex& index : indexes) {
      const Interval covered = index.rows();
      if (covered.first <= rows.first && rows.last <= covered.last &&
          (best == nullptr || covered.size() < best->rows().size()))
        best = &index;
    }
    if (best != nullptr) return *best;
    const std::size_t first = part_->row_start[rows.first];
    const std::size_t last = part_->row_start[rows.last];
    const std::size_t margin = (last - first) / 32;
    Interval covered =
        part_->rows_holding({first - std::min(first, margin), std::min(part_->size(), last + margin)});
    if (last - first == part_->size()) covered = {0, part_->rows()};
    indexes.remove_if([&](const GroupIndex& old) {
      if (old.rows().within(rows).empty()) return false;
      covered = {std::min(covered.first, old.rows().first), std::max(covered.last, old.rows().last)};
      return true;
    });
    return indexes.emplace_back(label_->batches, TargetRows{covered, is_folded()}, index_->allowance);
  }

  template <int kStride>
  void multiply_with(Interval functions, double* sigma) {
    const Interval rows = part_->rows_holding(functions);
    GroupIndex& index = index_for(rows);
    const Space& unfolded = label_->batches.space();
    summed_ = {is_folded() ? 0 : unfolded.row_start[rows.first], unfolded.row_start[rows.last]};
    parallel_for(sums_.size(), [&](std::size_t copy) { sums_[copy].assign(summed_.size() * kStride, 0.0); });
    for (const PairKind kind : kPairKinds)
      parallel_for(index.runs(kind).size(), [&](std::size_t run) {
        ThreadData& data = threads_[omp_get_thread_num()];
        for (GroupIndex::Batch& batch : index.runs(kind)[run])
          if (index.groups_of(kind, batch, data.work) != nullptr) multiply_batch<kStride>(kind, batch, data);
      });

    // Adds up the copies of σ and the diagonal, and folds them.
    const double mirrored = is_folded() ? 2 : 1;
    const auto collect = [&](std::size_t function, const auto& terms) {
      if (!functions.contains(function)) return;
      std::array<double, kStride> total{};
      for (const Term& term : terms) {
        const double* x = &x_[term.place * kStride];
        std::array<double, kStride> off_diagonal{};
        for (const Vector& copy : sums_) {
          const double* sums = &copy[(term.place - summed_.first) * kStride];
          for (int v = 0; v < kStride; ++v) off_diagonal[v] += sums[v];
        }
        for (int v = 0; v < kStride; ++v)
          total[v] += term.weight * ((*label_diagonal_)[term.place] * x[v] + mirrored * off_diagonal[v]);
      }
      double* out = sigma + (function - functions.first) * width_;
      if (width_ == kStride) return void(std::memcpy(out, total.data(), sizeof total));
      for (int v = 0; v < width_; ++v) out[v] = total[v];
    };
    for_each_function(*part_, unfolded, unfolded.row_start, rows, collect);
  }

  // A batch's x and σ are gathered side by side, so that its groups work in cache and apart from other
  // threads.
  template <int kStride>
  void multiply_batch(PairKind kind, const GroupIndex::Batch& batch, ThreadData& data) {
    const std::size_t size = std::size_t(batch.size) * 2 * kStride;
    if (data.batch.size() < size) data.batch = Vector(), data.batch.resize(size);
    double* next = data.batch.data();
    label_->batches.for_each_run(kind, batch.id, [&](std::size_t, std::size_t first, std::size_t count) {
      const double* x = x_.data() + first * kStride;
      double* local = std::exchange(next, next + 2 * kStride * count);
#pragma omp simd
      for (std::size_t i = 0; i < count; ++i)
        for (int v = 0; v < kStride; ++v)
          local[2 * kStride * i + v] = x[kStride * i + v], local[2 * kStride * i + kStride + v] = 0;
    });
    pairs_.of_kind[kind]->multiply(batch.groups, kStride, data.batch.data(), data.scratch[kind]);
    const std::size_t copy = omp_get_thread_num() % sums_.size();
    // Only opposite-spin batches overlap.
    const bool must_lock = kind == kOppositeSpins && threads_.size() > sums_.size();
    next = data.batch.data();
    label_->batches.for_each_run(kind, batch.id, [&](std::size_t row, std::size_t first, std::size_t count) {
      const double* local = std::exchange(next, next + 2 * kStride * count);
      if (!summed_.contains(first)) return;
      std::unique_lock turn(row_locks_[(row * kMostSigmaCopies + copy) % row_locks_.size()], std::defer_lock);
      if (must_lock) turn.lock();
      const double rounder = rounder_;
      double* sums = sums_[copy].data() + (first - summed_.first) * kStride;
#pragma omp simd
      for (std::size_t i = 0; i < count; ++i)
        for (int v = 0; v < kStride; ++v)
          sums[kStride * i + v] += (local[2 * kStride * i + kStride + v] + rounder) - rounder;
    });
  }

  Stopwatch clock_;
  const Space& space_;
  double rounder_;  // adding it and taking it away again leaves a multiple of its last digit
  Diagonal diagonal_;
  std::shared_ptr<ListIndex> index_;
  PairIntegralsByKind pairs_;
  std::int64_t charged_ = 0;         // to the allowance, for the data of labels
  std::map<int, Vector> diagonals_;  // by label
  std::vector<ThreadData> threads_;
  std::vector<Vector> sums_;
  std::vector<std::mutex> row_locks_{4096};
  double seconds_;

  const Space* part_ = nullptr;
  ListIndex::OfLabel* label_ = nullptr;
  const Vector* label_diagonal_ = nullptr;
  int width_ = 0;
  int stride_ = 0;   // the width, padded to a power of two
  Vector x_;         // unfolded
  Interval summed_;  // the determinants that sums_ hold
};

}  // namespace

std::unique_ptr<Kernel> make_list_kernel(const Integrals& integrals, const Space& space,
                                         std::size_t spare_memory, Summation summation) {
  return std::make_unique<ListKernel>(integrals, space, spare_memory, summation);
}

}  // namespace sigmaq
