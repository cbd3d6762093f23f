// Pair groups. Two determinants are coupled only if they become the same without two of their electrons, so
// the determinants are grouped by every such remainder and V acts inside each group.
#include <cmath>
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
        rounder_(rounder_for(integrals, space, summation)),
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
    open(part, width);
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

  void load(const Space& part, std::span<const TrialVector> vectors) override {
    open(part, int(vectors.size()));
    trials_ = vectors;
    x_ = Vector();
  }

  void multiply(Interval functions, double* sigma) override {
    if (functions.empty()) return;
    if (stride_ == 1) multiply_with<1>(functions, sigma);
    if (stride_ == 2) multiply_with<2>(functions, sigma);
    if (stride_ == 4) multiply_with<4>(functions, sigma);
    if (stride_ == kWidestBlock) multiply_with<kWidestBlock>(functions, sigma);
    if (statistics().kept == 1)
      for (ThreadData& data : threads_) data.work.builder = {}, data.work.shortener = {};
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

  struct KnownDiagonal {
    Interval functions;
    Vector values;
  };

  bool is_folded() const { return part_->sector.flip != 0; }

  void open(const Space& part, int width) {
    part_ = &part;
    width_ = width;
    stride_ = int(std::bit_ceil(unsigned(width)));
    trials_ = {};
    const int label = part.sector.label;
    if (!diagonals_.contains(part.sector) && !diagonals_.empty()) {
      // Only one sector's own data is counted in the least memory; that of others must fit beside the index.
      const auto bytes = std::int64_t(2 * sizeof(double) * diagonals_.begin()->second.values.size());
      Allowance& allowance = index_->allowance;
      allowance -= bytes;
      charged_ += bytes;
      if (allowance < 0) index_->labels.clear(), diagonals_.clear(), allowance += std::exchange(charged_, 0);
    }
    if (!index_->labels.contains(label))
      index_->labels.emplace(label, ListIndex::OfLabel{{index_->tables, space_.sector_of({label, 0})}, {}});
    label_ = &index_->labels.at(label);
    if (!is_folded()) label_->batches.find_columns();
  }

  // An index reaches a little past its rows, so that it also serves the sector with the other flip. One that
  // does not cover its task grows; far-away tasks get their own.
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
    const std::size_t margin = (last - first) / 256;
    Interval covered =
        part_->rows_holding({first - std::min(first, margin), std::min(part_->size(), last + margin)});
    if (last - first == part_->size()) covered = {0, part_->rows()};
    indexes.remove_if([&](const GroupIndex& old) {
      if (old.rows().within(rows).empty()) return false;
      covered = {std::min(covered.first, old.rows().first), std::max(covered.last, old.rows().last)};
      return true;
    });
    return indexes.emplace_back(label_->batches, label_->batches.targets_in(covered, is_folded()),
                                index_->allowance);
  }

  void multiply_diagonal(Interval functions, double* sigma) {
    KnownDiagonal& known = diagonals_[part_->sector];
    if (known.functions != functions) known = {functions, diagonal_.of(*part_, functions)};
    const Space& unfolded = label_->batches.space();
    for_each_row_of(*part_, functions, [&](std::uint32_t row, Interval places) {
      const std::size_t first = part_->row_start[row] - functions.first;
      for (int v = 0; v < width_; ++v)
        for (std::size_t i = places.first; i < places.last; ++i) {
          const std::size_t place = unfolded.row_start[row] + i;
          const double x = trials_.empty() ? x_[place * stride_ + v] /
                                                 weight_in_sector(*part_, {row, part_->betas(row)[i]})
                                           : widened(trials_[v].numbers()[place]);
          sigma[(first + i) * width_ + v] = known.values[first + i] * x;
        }
    });
  }

  template <int kStride>
  void multiply_with(Interval functions, double* sigma) {
    const Interval rows = part_->rows_holding(functions);
    GroupIndex& index = index_for(rows);
    const SumLayout& layout = index.sum_layout();
    parallel_for(sums_.size(), [&](std::size_t copy) { sums_[copy].assign(layout.size() * kStride, 0.0); });
    for (const PairKind kind : kPairKinds)
      parallel_for(index.runs(kind).size(), [&](std::size_t run) {
        ThreadData& data = threads_[omp_get_thread_num()];
        for (GroupIndex::Batch& batch : index.runs(kind)[run])
          if (index.groups_of(kind, batch, data.work) != nullptr)
            multiply_batch<kStride>(kind, batch, layout, data);
      });

    // Adds the copies of σ to the diagonal's part, and folds them.
    multiply_diagonal(functions, sigma);
    const double factor = (is_folded() ? 2 : 1) * (trials_.empty() ? 1 : trials_.front().weight());
    const auto collect = [&](std::size_t function, const auto& terms) {
      if (!functions.contains(function)) return;
      std::array<double, kStride> total{};
      for (const Term& term : terms) {
        std::array<double, kStride> of_term{};
        for (const Vector& copy : sums_)
          for (int v = 0; v < kStride; ++v) of_term[v] += copy[term.place * kStride + v];
        for (int v = 0; v < kStride; ++v) total[v] += term.weight * of_term[v];
      }
      double* out = sigma + (function - functions.first) * width_;
      for (int v = 0; v < (kStride <= 2 ? kStride : width_); ++v) out[v] += factor * total[v];
    };
    for_each_function(*part_, label_->batches.space(), layout.row_start(), rows, collect);
  }

  // Lays some determinants of a row out for multiply_groups.
  template <int kStride>
  void gather(std::size_t row, std::size_t first, std::size_t count, double* local) const {
    if (trials_.empty()) {
      const double* x = x_.data() + first * kStride;
#pragma omp simd
      for (std::size_t i = 0; i < count; ++i)
        for (int v = 0; v < kStride; ++v)
          local[2 * kStride * i + v] = x[kStride * i + v], local[2 * kStride * i + kStride + v] = 0;
      return;
    }
    std::array<const Short*, kStride> x;
    for (int v = 0; v < kStride; ++v) x[v] = trials_[std::min(v, width_ - 1)].numbers() + first;
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i)
      for (int v = 0; v < kStride; ++v)
        local[2 * kStride * i + v] = widened(x[v][i]), local[2 * kStride * i + kStride + v] = 0;
    if (const auto place = unmirrored_place(*part_, row))
      for (int v = 0; v < kStride; ++v) local[2 * kStride * *place + v] *= kUnmirroredFactor;
  }

  template <int kStride>
  void gather(const ShortBatch& listed, double* local) const {
    const std::array factors{1.0, part_->sector.flip > 0 ? kUnmirroredFactor : 1};
    std::array<const Short*, kStride> x{};
    for (int v = 0; v < kStride && !trials_.empty(); ++v) x[v] = trials_[std::min(v, width_ - 1)].numbers();
    for (std::size_t i = 0; i < listed.size; ++i) {
      const std::size_t place = listed.determinants[i] % ShortBatch::kUnmirrored;
      const double factor = factors[listed.determinants[i] / ShortBatch::kUnmirrored];
      for (int v = 0; v < kStride; ++v) {
        local[2 * kStride * i + v] =
            x[0] != nullptr ? factor * widened(x[v][place]) : x_[place * kStride + v];
        local[2 * kStride * i + kStride + v] = 0;
      }
    }
  }

  // Adds the σ of `count` determinants to this thread's copy. place_of(i) says where, and rises with i.
  template <int kStride, class PlaceOf>
  void scatter(PairKind kind, const double* local, std::size_t count, const PlaceOf& place_of) {
    constexpr std::size_t kPlacesOfALock = 1024;
    const std::size_t copy = omp_get_thread_num() % sums_.size();
    const auto add = [=, sums = sums_[copy].data(), rounder = rounder_](std::size_t first, std::size_t last) {
#pragma omp simd
      for (std::size_t i = first; i < last; ++i)
        for (int v = 0; v < kStride; ++v)
          sums[kStride * place_of(i) + v] += (local[2 * kStride * i + kStride + v] + rounder) - rounder;
    };
    // Only opposite-spin batches overlap.
    if (kind != kOppositeSpins || threads_.size() == sums_.size()) return add(0, count);
    for (std::size_t first = 0, last = 0; first < count; first = last) {
      const std::size_t lock = place_of(first) / kPlacesOfALock;
      while (last < count && place_of(last) / kPlacesOfALock == lock) ++last;
      const std::lock_guard turn(locks_[(lock * kMostSigmaCopies + copy) % locks_.size()]);
      add(first, last);
    }
  }

  // A batch's x and σ are gathered side by side, so that its groups work in cache and apart from other
  // threads.
  template <int kStride>
  void multiply_batch(PairKind kind, const GroupIndex::Batch& batch, const SumLayout& layout,
                      ThreadData& data) {
    const std::size_t size = std::size_t(batch.listed ? batch.listed->size : batch.size) * 2 * kStride;
    if (data.batch.size() < size) data.batch = Vector(), data.batch.resize(size);
    const auto multiply = [&] {
      pairs_.of_kind[kind]->multiply(batch.groups, kStride, data.batch.data(), data.scratch[kind]);
    };
    double* next = data.batch.data();
    if (batch.listed) {
      gather<kStride>(*batch.listed, next);
      multiply();
      return scatter<kStride>(
          kind, next, batch.listed->summed,
          [sums = batch.listed->sums()](std::size_t i) -> std::size_t { return sums[i]; });
    }
    label_->batches.for_each_run(kind, batch.id, [&](std::size_t row, std::size_t first, std::size_t count) {
      gather<kStride>(row, first, count, std::exchange(next, next + 2 * kStride * count));
    });
    multiply();
    const std::uint64_t* const row_start = label_->batches.space().row_start.data();
    next = data.batch.data();
    label_->batches.for_each_run(kind, batch.id, [&](std::size_t row, std::size_t first, std::size_t count) {
      const double* local = std::exchange(next, next + 2 * kStride * count);
      const std::size_t place = first - row_start[row];
      const Interval wanted = layout.places_in(row).within({place, place + count});
      if (wanted.empty()) return;
      scatter<kStride>(kind, local + 2 * kStride * (wanted.first - place), wanted.size(),
                       [start = layout.row_start()[row] + wanted.first](std::size_t i) { return start + i; });
    });
  }

  Stopwatch clock_;
  const Space& space_;
  double rounder_;
  Diagonal diagonal_;
  std::shared_ptr<ListIndex> index_;
  PairIntegralsByKind pairs_;
  std::int64_t charged_ = 0;  // to the allowance, for the data of labels
  std::map<Sector, KnownDiagonal> diagonals_;
  std::vector<ThreadData> threads_;
  std::vector<Vector> sums_;
  std::vector<std::mutex> locks_{4096};
  double seconds_;

  const Space* part_ = nullptr;
  ListIndex::OfLabel* label_ = nullptr;
  int width_ = 0;
  int stride_ = 0;                       // the width, padded to a power of two
  Vector x_;                             // unfolded
  std::span<const TrialVector> trials_;  // in place of x_
};

}  // namespace

double rounder_for(const Integrals& integrals, const Space& space, Summation summation) {
  if (summation == Summation::kFastest) return 0;
  return 3 * std::exp2(std::ceil(std::log2(bound_on_sums(integrals, space))));
}

std::unique_ptr<Kernel> make_list_kernel(const Integrals& integrals, const Space& space,
                                         std::size_t spare_memory, Summation summation) {
  return std::make_unique<ListKernel>(integrals, space, spare_memory, summation);
}

}  // namespace sigmaq
