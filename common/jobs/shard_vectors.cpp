#include "common/jobs/shard_vectors.h"

#include "common/support/parallel.h"

namespace sigmaq {
namespace {

using shard::require;

constexpr std::size_t kRunsAtOnce = 16;
constexpr std::size_t kRunsForAThread = 64 * kRunsAtOnce;

Eigen::Map<const Matrix> as_matrix(const std::vector<double>& values, std::size_t rows, std::size_t columns) {
  require(values.size() == rows * columns);
  return {values.data(), Eigen::Index(rows), Eigen::Index(columns)};
}

// Fills `runs` with a layer of the vector's numbers from run `first`.
void cut_layer(const StoredVector& vector, std::size_t first, int layer, std::span<RoundedRun> runs) {
  if (vector.is_rounded() && layer == 0)
    return void(std::ranges::copy(vector.runs().subspan(first, runs.size()), runs.begin()));
  parallel_runs(runs.size(), kRunsForAThread, [&](std::size_t from, std::size_t to) {
    std::array<double, kRunsAtOnce * kRoundedRun> spare;
    for (; from < to; from += kRunsAtOnce) {
      const std::size_t row = (first + from) * kRoundedRun;
      const auto rest = std::span(spare).first(
          std::min(std::min(kRunsAtOnce, to - from) * kRoundedRun, vector.size() - row));
      if (const double* values = vector.read(row, rest); values != rest.data())
        std::copy_n(values, rest.size(), rest.begin());
      for (int k = 0; k <= layer; ++k) peel_layer(rest, &runs[from]);
    }
  });
}

}  // namespace

void ShardVectors::open(Interval rows, std::uint64_t step, std::size_t sector, StepYield& yield) {
  rows_ = rows;
  step_ = step;
  sector_ = sector;
  yield_ = &yield;
}

void ShardVectors::keep(const shard::VectorIds& ids, const Block& vectors) {
  for (std::size_t k = 0; k < ids.size(); ++k) vectors_[ids[k]] = {sector_, vectors[k]};
}

VectorHandle ShardVectors::find(shard::VectorId id) const {
  const auto kept = vectors_.find(id);
  require(kept != vectors_.end() && kept->second.sector == sector_);
  return kept->second.vector;
}

Block ShardVectors::find(const shard::VectorIds& ids) const {
  Block vectors;
  for (const shard::VectorId id : ids) vectors.push_back(find(id));
  return vectors;
}

ShardVectors::OwnRows ShardVectors::among(const shard::Functions& functions) const {
  require(std::ranges::is_sorted(functions));
  auto next = std::ranges::lower_bound(functions, rows_.first);
  OwnRows own{next - functions.begin(), {}};
  for (; next != functions.end() && *next < rows_.last; ++next) own.rows.push_back(*next - rows_.first);
  return own;
}

void ShardVectors::report(const Matrix& sums) {
  yield_->answer.sums.insert(yield_->answer.sums.end(), sums.data(), sums.data() + sums.size());
}

void ShardVectors::run(const shard::Drop& drop) {
  for (const shard::VectorId id : drop.vectors) vectors_.erase(id);
}

void ShardVectors::run(const shard::Allocate& allocate) {
  keep({allocate.result}, {StoredVector::exact(rows_.size(), scratch_)});
}

void ShardVectors::run(const shard::Write& write) {
  require(!write.layers.empty() && write.first % kRoundedRun == 0);
  const std::size_t runs = write.layers.front().size();
  for (const auto& layer : write.layers) require(layer.size() == runs);
  const Interval own = rows_.within({write.first, write.first + runs * kRoundedRun});
  if (own.empty()) return;
  auto& vector = const_cast<StoredVector&>(StoredVector::of(find(write.vector)));
  require(!vector.is_rounded());
  parallel_runs(own.size(), kRunsAtOnce * kRoundedRun, [&](std::size_t first, std::size_t last) {
    std::array<double, kRunsAtOnce * kRoundedRun> spare;
    const std::size_t row = own.first + first - rows_.first;
    const std::span values(vector.place_for(row, spare.data()), last - first);
    std::ranges::fill(values, 0);
    for (const auto& layer : write.layers)
      add_runs(&layer[(own.first + first - write.first) / kRoundedRun], 1, values);
    vector.commit(row, values);
  });
}

void ShardVectors::run(const shard::Scatter& scatter) {
  const auto [before, rows] = among(scatter.rows);
  const auto values = as_matrix(scatter.values, scatter.rows.size(), scatter.results.size());
  keep(scatter.results, algebra().scatter(rows, values.middleRows(before, std::ssize(rows))));
}

void ShardVectors::run(const shard::Gather& gather) {
  const auto [before, rows] = among(gather.rows);
  Matrix values = Matrix::Zero(std::ssize(gather.rows), std::ssize(gather.vectors));
  values.middleRows(before, std::ssize(rows)) = algebra().gather(find(gather.vectors), rows);
  report(values);
}

void ShardVectors::run(const shard::Noise& noise) {
  keep({noise.result},
       {algebra().noise(noise.seed, find(noise.diagonal), noise.shift, among(noise.skipped).rows)});
}

void ShardVectors::run(const shard::InnerProducts& products) {
  report(algebra().inner_products(find(products.left), find(products.right)));
}

void ShardVectors::run(const shard::Combine& combine) {
  Block columns = find(combine.columns);
  run(shard::Drop{combine.spent});
  const auto factors = as_matrix(combine.factors, columns.size(), combine.results.size());
  keep(combine.results, algebra().combine_and_round(std::move(columns), factors, combine.layers));
}

void ShardVectors::run(const shard::Precondition& precondition) {
  const std::size_t count = precondition.results.size();
  require(precondition.compared <= precondition.columns.size());
  const auto [before, rows] = among(precondition.rows);
  const auto corrections = algebra().precondition(
      {find(precondition.columns), as_matrix(precondition.factors, precondition.columns.size(), count),
       as_matrix(precondition.shifts, count, 1)},
      find(precondition.diagonal), rows,
      as_matrix(precondition.on_rows, precondition.rows.size(), count).middleRows(before, std::ssize(rows)),
      precondition.compared);
  keep(precondition.results, corrections.vectors);
  report(corrections.residual_norms.cwiseAbs2());
  report(corrections.products);
}

void ShardVectors::run(const shard::FindEmptyRow& search) {
  yield_->answer.sums.push_back(algebra().share_an_empty_row(find(search.vectors)) ? 1 : 0);
}

void ShardVectors::run(const shard::Publish& publish) {
  require(publish.layer < kExactLayers &&
          yield_->piece_bytes >= sizeof(shard::FragmentHead) + sizeof(RoundedRun));
  const VectorHandle vector = find(publish.vector);
  const std::size_t all_runs = rounded_runs(rows_.size());
  const std::size_t most_runs = (yield_->piece_bytes - sizeof(shard::FragmentHead)) / sizeof(RoundedRun);
  for (std::size_t first = 0; first < all_runs; first += most_runs) {
    const shard::FragmentHead head{step_, std::uint32_t(sector_), publish.slot,
                                   rows_.first + first * kRoundedRun, std::min(most_runs, all_runs - first)};
    const std::span<std::byte> fragment = yield_->room_for(sizeof head + head.runs * sizeof(RoundedRun));
    std::memcpy(fragment.data(), &head, sizeof head);
    cut_layer(StoredVector::of(vector), first, int(publish.layer),
              {reinterpret_cast<RoundedRun*>(&fragment[sizeof head]), head.runs});
  }
}

}  // namespace sigmaq
