#include "master/davidson/passes.h"

#include "common/simd/tall_products.h"
#include "common/support/parallel.h"

namespace sigmaq {

void Columns::add(std::span<const LongVector> vectors) {
  for (const LongVector& vector : vectors) columns_.push_back({&vector, nullptr}), size_ = vector.size();
}

void Columns::add(std::span<const Vector> vectors) {
  for (const Vector& vector : vectors) columns_.push_back({nullptr, vector.data()}), size_ = vector.size();
}

std::vector<double*> rows_from(std::span<Vector> vectors, std::size_t first) {
  std::vector<double*> rows;
  for (Vector& vector : vectors) rows.push_back(vector.data() + first);
  return rows;
}

Matrix Columns::sum_over_runs(Eigen::Index rows, Eigen::Index columns, std::size_t spare_columns,
                              const std::function<void(const Run&, Matrix&)>& add) const {
  constexpr std::size_t kMostPartialSums = 1 << 22;
  const std::size_t parts = std::clamp<std::size_t>(kMostPartialSums / (rows * columns + 1), 1, 1024);
  const std::size_t grain = std::max<std::size_t>(8, size_ / parts / kRunSize + 1) * kRunSize;
  std::vector<Matrix> sums((size_ + grain - 1) / grain);
  std::vector<Vector> spares(omp_get_max_threads());
  parallel_runs(size_, grain, [&](std::size_t first, std::size_t last) {
    Matrix sum = Matrix::Zero(rows, columns);
    Vector& spare = spares[omp_get_thread_num()];
    spare.resize((spare_columns + columns_.size()) * kRunSize);
    std::vector<const double*> values(columns_.size());
    for (std::size_t row = first; row < last; row += kRunSize) {
      const std::size_t size = std::min(kRunSize, last - row);
      for (std::size_t c = 0; c < columns_.size(); ++c) {
        const auto [stored, plain] = columns_[c];
        values[c] = stored != nullptr ? stored->read(row, {&spare[(spare_columns + c) * kRunSize], size})
                                      : plain + row;
      }
      add({row, size, values, spare.data()}, sum);
    }
    sums[first / grain] = std::move(sum);
  });
  Matrix total = Matrix::Zero(rows, columns);
  for (const Matrix& sum : sums) total += sum;
  return total;
}

Matrix Columns::inner_products(Eigen::Index left, Eigen::Index right) const {
  return sum_over_runs(left, right, 0, [&](const Run& run, Matrix& sum) {
    add_inner_products(run.columns.first(left), run.columns.last(right), run.size, sum.data());
  });
}

void Columns::combine(const Matrix& factors, std::span<Vector> results) const {
  sum_over_runs(0, 0, 0, [&](const Run& run, Matrix&) {
    combine_columns(run.columns, factors.data(), rows_from(results, run.first), run.size);
  });
}

void Columns::combine(const Matrix& factors, const std::vector<LongVector*>& results) const {
  for (LongVector* result : results) result->begin_writing();
  sum_over_runs(0, 0, results.size(), [&](const Run& run, Matrix&) {
    std::vector<double*> staged;
    for (std::size_t j = 0; j < results.size(); ++j) staged.push_back(run.spare + j * kRunSize);
    combine_columns(run.columns, factors.data(), staged, run.size);
    for (std::size_t j = 0; j < results.size(); ++j) results[j]->write(run.first, {staged[j], run.size});
  });
}

}  // namespace sigmaq
