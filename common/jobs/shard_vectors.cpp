#include "common/jobs/shard_vectors.h"

#include "common/device/device_algebra.h"
#include "common/support/parallel.h"
#include "common/vectors/local_algebra.h"

namespace sigmaq {
namespace {

using shard::require;

constexpr std::size_t kRowsForAThread = 16 * kRoundedRun;

Eigen::Map<const Matrix> as_matrix(const std::vector<double>& values, std::size_t rows, std::size_t columns) {
  require(values.size() == rows * columns);
  return {values.data(), Eigen::Index(rows), Eigen::Index(columns)};
}

}  // namespace

void ShardVectors::open(Interval rows, std::uint64_t step, std::size_t sector, StepYield& yield) {
  if (device_ != nullptr)
    algebra_ = std::make_unique<device::DeviceAlgebra>(*device_, rows.size(), rows.first);
  else
    algebra_ = std::make_unique<LocalAlgebra>(rows.size(), scratch_, rows.first);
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

void ShardVectors::run(const shard::Allocate& allocate) { keep({allocate.result}, {algebra().blank()}); }

void ShardVectors::run(const shard::Write& write) {
  require(!write.layers.empty() && write.first % kRoundedRun == 0);
  const std::size_t runs = write.layers.front().size();
  for (const auto& layer : write.layers) require(layer.size() == runs);
  const Interval own = rows_.within({write.first, write.first + runs * kRoundedRun});
  if (own.empty()) return;
  Vector values(own.size());
  parallel_runs(own.size(), kRowsForAThread, [&](std::size_t first, std::size_t last) {
    const std::span some(&values[first], last - first);
    std::ranges::fill(some, 0);
    for (const auto& layer : write.layers)
      add_runs(&layer[(own.first + first - write.first) / kRoundedRun], 1, some);
  });
  algebra().write(find(write.vector), own.first - rows_.first, values);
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
    algebra().cut_layer(vector, first, int(publish.layer),
                        {reinterpret_cast<RoundedRun*>(&fragment[sizeof head]), head.runs});
  }
}

}  // namespace sigmaq
