#include "common/vectors/passes.h"

#include "common/support/parallel.h"

namespace sigmaq {

Matrix pass_over(std::size_t size, const Block& inputs,
                 std::span<const std::shared_ptr<StoredVector>> outputs, const Matrix& zero,
                 const std::function<void(const RowRun&, Matrix&)>& visit) {
  constexpr std::size_t kMostPartialSums = 1 << 20;
  constexpr std::size_t kMostParts = 1024;
  constexpr std::size_t kLeastRunsInAPart = 8;
  const std::size_t parts = std::clamp<std::size_t>(kMostPartialSums / (zero.size() + 1), 1, kMostParts);
  const std::size_t grain =
      std::max(kLeastRunsInAPart, size / parts / RowRun::kMostRows + 1) * RowRun::kMostRows;
  std::vector<const StoredVector*> stored;
  for (const VectorHandle& input : inputs) stored.push_back(&StoredVector::of(input));
  std::vector<Matrix> sums((size + grain - 1) / grain);
  std::vector<Vector> spares(omp_get_max_threads());
  parallel_runs(size, grain, [&](std::size_t first, std::size_t last) {
    Matrix sum = zero;
    Vector& spare = spares[omp_get_thread_num()];
    const std::size_t stride = std::min(size, RowRun::kMostRows);
    spare.resize((inputs.size() + outputs.size()) * stride);
    std::vector<const double*> read(inputs.size());
    std::vector<double*> written(outputs.size());
    for (std::size_t row = first; row < last; row += RowRun::kMostRows) {
      const std::size_t count = std::min(RowRun::kMostRows, last - row);
      for (std::size_t i = 0; i < inputs.size(); ++i)
        read[i] = stored[i]->read(row, {&spare[i * stride], count});
      for (std::size_t j = 0; j < outputs.size(); ++j)
        written[j] = outputs[j]->place_for(row, &spare[(inputs.size() + j) * stride]);
      visit({row, count, read, written}, sum);
      for (std::size_t j = 0; j < outputs.size(); ++j) outputs[j]->commit(row, {written[j], count});
    }
    sums[first / grain] = std::move(sum);
  });
  Matrix total = zero;
  for (const Matrix& sum : sums) total += sum;
  return total;
}

Vector side_by_side(const Block& vectors, std::size_t size) {
  const std::size_t width = vectors.size();
  Vector together(size * width);
  pass_over(size, vectors, {}, {}, [&](const RowRun& run, Matrix&) {
    if (width == 1) std::copy_n(run.inputs[0], run.size, &together[run.first]);
    for (std::size_t i = 0; i < run.size && width > 1; ++i)
      for (std::size_t v = 0; v < width; ++v) together[(run.first + i) * width + v] = run.inputs[v][i];
  });
  return together;
}

std::vector<Vector> taken_apart(Vector together, std::size_t width) {
  std::vector<Vector> vectors(width);
  if (width == 1) {
    vectors[0] = std::move(together);
    return vectors;
  }
  constexpr std::size_t kCachedRows = 256;
  const std::size_t size = together.size() / width;
  for (Vector& vector : vectors) vector.resize(size);
  parallel_runs(size, 16 * kCachedRows, [&](std::size_t first, std::size_t last) {
    for (; first < last; first += kCachedRows)
      for (std::size_t v = 0; v < width; ++v)
        for (std::size_t f = first; f < std::min(last, first + kCachedRows); ++f)
          vectors[v][f] = together[f * width + v];
  });
  return vectors;
}

}  // namespace sigmaq
