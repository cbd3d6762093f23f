#include "common/vectors/local_algebra.h"

#include <algorithm>
#include <cmath>

#include "common/simd/random_number.h"
#include "common/simd/tall_products.h"
#include "common/support/parallel.h"
#include "common/vectors/passes.h"

namespace sigmaq {
namespace {

constexpr std::size_t kRowsForAThread = 1 << 16;

// In single precision, from an origin at its low end, where precision matters.
struct CompactDiagonal : LongVector {
  double origin = 0;
  LargeVector<float> values;

  auto denominators(const RowRun& run, double shift) const {
    const Eigen::Map<const Eigen::ArrayXf> part(&values[run.first], Eigen::Index(run.size));
    return (part - float(shift - origin)).abs().max(float(kLeastDenominator));
  }
};

Eigen::Map<Eigen::ArrayXd> output_of(const RowRun& run, std::size_t column) {
  return {run.outputs[column], Eigen::Index(run.size)};
}

// Calls visit(place in `rows`, place in the run) for each of the rows that lies in the run.
template <class Visit>
void for_each_row_in(const RowRun& run, const Rows& rows, const Visit& visit) {
  for (auto row = std::ranges::lower_bound(rows, run.first); row != rows.end() && *row < run.first + run.size;
       ++row)
    visit(row - rows.begin(), *row - run.first);
}

void round_to_layers(std::span<double> values, int layers) {
  std::array<double, RowRun::kMostRows> rest;
  std::array<RoundedRun, rounded_runs(RowRun::kMostRows)> runs;
  std::ranges::copy(values, rest.begin());
  for (int layer = 0; layer < layers; ++layer) peel_layer(std::span(rest).first(values.size()), runs.data());
  std::ranges::transform(values, rest, values.begin(), std::minus());
}

}  // namespace

VectorHandle LocalAlgebra::compact_diagonal(const Vector& exact, std::optional<double> lowest) {
  auto diagonal = std::make_shared<CompactDiagonal>();
  std::vector<double> least(lowest ? 0 : (size_ + kRowsForAThread - 1) / kRowsForAThread);
  parallel_for(least.size(), [&](std::size_t run) {
    least[run] = *std::min_element(&exact[run * kRowsForAThread],
                                   exact.data() + std::min(size_, (run + 1) * kRowsForAThread));
  });
  diagonal->origin = lowest ? *lowest : std::ranges::min(least);
  diagonal->values.resize(size_);
  parallel_runs(size_, kRowsForAThread, [&](std::size_t first, std::size_t last) {
    for (std::size_t i = first; i < last; ++i) diagonal->values[i] = float(exact[i] - diagonal->origin);
  });
  return diagonal;
}

Block LocalAlgebra::scatter(const Rows& rows, const Matrix& values) {
  Outputs results(values.cols());
  for (auto& result : results) result = StoredVector::exact(size_, {});
  pass_over(size_, {}, results, {}, [&](const RowRun& run, Matrix&) {
    for (Eigen::Index k = 0; k < values.cols(); ++k) {
      output_of(run, k) = 0;
      for_each_row_in(run, rows,
                      [&](Eigen::Index i, std::size_t row) { run.outputs[k][row] = values(i, k); });
    }
  });
  return {results.begin(), results.end()};
}

Matrix LocalAlgebra::gather(const Block& vectors, const Rows& rows) {
  Matrix values(rows.size(), vectors.size());
  for (Eigen::Index k = 0; k < values.cols(); ++k) {
    const StoredVector& vector = StoredVector::of(vectors[k]);
    for (Eigen::Index i = 0; i < values.rows(); ++i) values(i, k) = vector[rows[i]];
  }
  return values;
}

VectorHandle LocalAlgebra::noise(std::uint64_t seed, const VectorHandle& diagonal, double shift,
                                 const Rows& skipped) {
  const auto& compact = dynamic_cast<const CompactDiagonal&>(*diagonal);
  const Outputs result{StoredVector::exact(size_, {})};
  pass_over(size_, {}, result, {}, [&](const RowRun& run, Matrix&) {
    output_of(run, 0) = compact.denominators(run, shift).sqrt().eval().cast<double>();
    for (std::size_t i = 0; i < run.size; ++i)
      run.outputs[0][i] *= random_number(seed, rows_before_ + run.first + i);
    for_each_row_in(run, skipped, [&](Eigen::Index, std::size_t row) { run.outputs[0][row] = 0; });
  });
  return result.front();
}

Matrix LocalAlgebra::inner_products(const Block& left, const Block& right) {
  const Matrix zero = Matrix::Zero(std::ssize(left), std::ssize(right));
  // A vector that stands on both sides is read once.
  Block distinct = left;
  std::vector<std::size_t> places;
  for (const VectorHandle& vector : right) {
    places.push_back(std::ranges::find(distinct, vector) - distinct.begin());
    if (places.back() == distinct.size()) distinct.push_back(vector);
  }
  return pass_over(size_, distinct, {}, zero, [&](const RowRun& run, Matrix& sum) {
    std::vector<const double*> columns(places.size());
    for (std::size_t j = 0; j < places.size(); ++j) columns[j] = run.inputs[places[j]];
    add_inner_products(run.inputs.first(left.size()), columns, run.size, sum.data());
  });
}

LocalAlgebra::Outputs LocalAlgebra::room_for(Eigen::Index count, Block& columns) const {
  Outputs results;
  for (VectorHandle& column : columns) {
    const StoredVector& vector = StoredVector::of(column);
    const bool has_room = !vector.is_rounded() && vector.is_on_disk() == scratch_.has_value();
    if (has_room && column.use_count() == 1 && std::ssize(results) < count)
      results.push_back(StoredVector::take_over(column));
  }
  while (std::ssize(results) < count) results.push_back(StoredVector::exact(size_, scratch_));
  return results;
}

Block LocalAlgebra::combine(Block columns, const Matrix& factors) {
  return combine_and_round(std::move(columns), factors, kExactLayers);
}

// A sum of several layers is kept in doubles.
Block LocalAlgebra::combine_and_round(Block columns, const Matrix& factors, int layers) {
  Outputs results = layers == 1 ? Outputs() : room_for(factors.cols(), columns);
  while (std::ssize(results) < factors.cols()) results.push_back(StoredVector::rounded(size_));
  pass_over(size_, std::exchange(columns, {}), results, {}, [&](const RowRun& run, Matrix&) {
    combine_columns(run.inputs, factors.data(), run.outputs, run.size);
    if (layers == 1 || layers >= kExactLayers) return;
    for (double* output : run.outputs) round_to_layers({output, run.size}, layers);
  });
  return {results.begin(), results.end()};
}

VectorAlgebra::Corrections LocalAlgebra::precondition(const Residuals& residuals,
                                                      const VectorHandle& diagonal, const Rows& rows,
                                                      const Matrix& on_rows, std::size_t compared) {
  const auto& compact = dynamic_cast<const CompactDiagonal&>(*diagonal);
  const Eigen::Index count = residuals.factors.cols();
  Outputs results(count);
  for (auto& result : results) result = StoredVector::exact(size_, {});
  // The last column holds the residuals' squared norms.
  const Matrix zero = Matrix::Zero(Eigen::Index(compared) + count, count + 1);
  const Matrix sums = pass_over(size_, residuals.columns, results, zero, [&](const RowRun& run, Matrix& sum) {
    combine_columns(run.inputs, residuals.factors.data(), run.outputs, run.size);
    for (Eigen::Index k = 0; k < count; ++k) {
      sum(k, count) += output_of(run, k).square().sum();
      output_of(run, k) *= compact.denominators(run, residuals.shifts[k]).inverse().eval().cast<double>();
      for_each_row_in(run, rows,
                      [&](Eigen::Index i, std::size_t row) { run.outputs[k][row] = on_rows(i, k); });
    }
    std::vector<const double*> left(run.inputs.end() - std::ptrdiff_t(compared), run.inputs.end());
    left.insert(left.end(), run.outputs.begin(), run.outputs.end());
    add_inner_products(left, std::span(left).last(count), run.size, sum.data());
  });
  return {{results.begin(), results.end()}, sums.col(count).head(count).cwiseSqrt(), sums.leftCols(count)};
}

bool LocalAlgebra::share_an_empty_row(const Block& vectors) {
  const Matrix empty_rows =
      pass_over(size_, vectors, {}, Matrix::Zero(1, 1), [](const RowRun& run, Matrix& sum) {
        for (std::size_t i = 0; i < run.size; ++i)
          if (std::ranges::all_of(run.inputs, [&](const double* column) { return column[i] == 0; }))
            ++sum(0, 0);
      });
  return empty_rows(0, 0) != 0;
}

void LocalAlgebra::save(const VectorHandle& vector,
                        const std::function<void(std::span<const double>)>& write) {
  Vector spare(std::min(size_, kRowsForAThread));
  for (std::size_t first = 0; first < size_; first += spare.size()) {
    const std::size_t count = std::min(spare.size(), size_ - first);
    write({StoredVector::of(vector).read(first, {spare.data(), count}), count});
  }
}

VectorHandle LocalAlgebra::load(const std::function<void(std::span<double>)>& read) {
  Vector values(size_);
  read(values);
  auto rounded = StoredVector::rounded(size_);
  return rounded->commit(0, values) ? rounded : keep(std::move(values));
}

std::span<const double> LocalAlgebra::read(const VectorHandle& vector, Vector& spare) {
  const StoredVector& stored = StoredVector::of(vector);
  if (stored.is_on_disk() || stored.is_rounded()) spare.resize(size_);
  return {stored.read(0, spare), size_};
}

void LocalAlgebra::write(const VectorHandle& blank, std::size_t first, std::span<const double> values) {
  auto& vector = const_cast<StoredVector&>(StoredVector::of(blank));
  if (vector.is_rounded()) throw std::runtime_error("a rounded vector cannot be written");
  if (!vector.is_on_disk()) std::ranges::copy(values, vector.place_for(first, nullptr));
  vector.commit(first, values);
}

void LocalAlgebra::cut_layer(const VectorHandle& vector, std::size_t first, int layer,
                             std::span<RoundedRun> runs) {
  constexpr std::size_t kRunsAtOnce = rounded_runs(RowRun::kMostRows);
  const StoredVector& stored = StoredVector::of(vector);
  if (stored.is_rounded() && layer == 0)
    return void(std::ranges::copy(stored.runs().subspan(first, runs.size()), runs.begin()));
  parallel_runs(runs.size(), rounded_runs(kRowsForAThread), [&](std::size_t from, std::size_t to) {
    std::array<double, RowRun::kMostRows> spare;
    for (; from < to; from += kRunsAtOnce) {
      const std::size_t row = (first + from) * kRoundedRun;
      const auto rest =
          std::span(spare).first(std::min(std::min(kRunsAtOnce, to - from) * kRoundedRun, size_ - row));
      if (const double* values = stored.read(row, rest); values != rest.data())
        std::copy_n(values, rest.size(), rest.begin());
      for (int k = 0; k <= layer; ++k) peel_layer(rest, &runs[from]);
    }
  });
}

}  // namespace sigmaq
