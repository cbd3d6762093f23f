#include "common/device/device_algebra.h"

namespace sigmaq::device {
namespace {

Array<In<double>> addresses_of(Device& device, const Block& vectors) {
  std::vector<In<double>> addresses;
  for (const VectorHandle& vector : vectors) addresses.push_back(DeviceVector::of(vector).in());
  return {device, addresses};
}

Block as_block(std::vector<Array<double>> arrays) {
  Block vectors;
  for (Array<double>& array : arrays) vectors.push_back(std::make_shared<DeviceVector>(std::move(array)));
  return vectors;
}

template <class Dense>
auto elements_of(Dense& matrix) {
  return std::span(matrix.data(), std::size_t(matrix.size()));
}

}  // namespace

std::vector<Numbers> numbers_of(const Block& vectors) {
  std::vector<Numbers> numbers;
  for (const VectorHandle& vector : vectors) numbers.push_back({.exact = DeviceVector::of(vector).in()});
  return numbers;
}

void DeviceAlgebra::put_rows(const Rows& rows, const Matrix& values, std::span<Array<double>> vectors) {
  const Array<std::size_t> places(device_, rows);
  const Array<double> numbers(device_, elements_of(values));
  for (std::size_t k = 0; k < vectors.size(); ++k)
    device_.run({rows.size()}, PutRows{places.in(), numbers.in() + k * rows.size(), vectors[k].out()});
}

Block DeviceAlgebra::scatter(const Rows& rows, const Matrix& values) {
  std::vector<Array<double>> results(values.cols());
  for (Array<double>& result : results) result = Array<double>::zeros(device_, size_);
  put_rows(rows, values, results);
  return as_block(std::move(results));
}

Matrix DeviceAlgebra::gather(const Block& vectors, const Rows& rows) {
  Matrix values(rows.size(), vectors.size());
  const Array<std::size_t> places(device_, rows);
  Array<double> found(device_, values.size());
  for (std::size_t k = 0; const Numbers& vector : numbers_of(vectors))
    device_.run({rows.size()}, GetRows{places.in(), vector, found.out() + k++ * rows.size()});
  found.read(0, elements_of(values));
  return values;
}

VectorHandle DeviceAlgebra::noise(std::uint64_t seed, const VectorHandle& diagonal, double shift,
                                  const Rows& skipped) {
  Array<double> result(device_, size_);
  device_.run(
      {size_},
      MakeNoise{
          {DeviceVector::of(diagonal).in(), shift, kLeastDenominator}, seed, rows_before_, result.out()});
  put_rows(skipped, Matrix::Zero(std::ssize(skipped), 1), {&result, 1});
  return std::make_shared<DeviceVector>(std::move(result));
}

Matrix DeviceAlgebra::inner_products(const Block& left, const Block& right) {
  // Enough to fill a GPU, and few enough that their sums take little memory.
  constexpr std::size_t kThreads = 1 << 18;
  constexpr std::size_t kLeastRowsOfAThread = 16;
  Matrix products = Matrix::Zero(std::ssize(left), std::ssize(right));
  const std::size_t elements = products.size();
  if (size_ == 0 || elements == 0) return products;
  const std::size_t tiles = groups_of(left.size(), kTile) * groups_of(right.size(), kTile);
  const std::size_t rows_of_a_stretch =
      kLanes * std::max(kLeastRowsOfAThread, groups_of(size_ * tiles, kThreads));
  const std::size_t stretches = groups_of(size_, rows_of_a_stretch);
  const Array<In<double>> lefts = addresses_of(device_, left), rights = addresses_of(device_, right);
  Array<double> sums(device_, stretches * kLanes * elements);
  device_.run({kLanes, tiles, stretches},
              InnerProducts{lefts.in(), Index(left.size()), rights.in(), Index(right.size()), size_,
                            rows_of_a_stretch, sums.out()});
  while (sums.size() > elements) {
    const std::size_t count = sums.size() / elements, results = groups_of(count, AddMatrices::kAtOnce);
    Array<double> fewer(device_, results * elements);
    device_.run({elements, results}, AddMatrices{sums.in(), count, elements, fewer.out()});
    sums = std::move(fewer);
  }
  sums.read(0, elements_of(products));
  return products;
}

std::vector<Array<double>> DeviceAlgebra::combinations(const Block& columns, const Matrix& factors) {
  std::vector<Array<double>> results;
  std::vector<Pointer<double>> addresses(factors.cols());
  for (Pointer<double>& address : addresses) address = results.emplace_back(device_, size_).out();
  const std::size_t tiles = groups_of(results.size(), kTile);
  Matrix padded = Matrix::Zero(factors.rows(), Eigen::Index(tiles * kTile));
  padded.leftCols(factors.cols()) = factors;
  const Array<In<double>> inputs = addresses_of(device_, columns);
  const Array<double> weights(device_, elements_of(padded));
  const Array<Pointer<double>> outputs(device_, addresses);
  device_.run({size_, tiles},
              Combine{inputs.in(), Index(columns.size()), weights.in(), outputs.in(), Index(results.size())});
  return results;
}

Block DeviceAlgebra::combine(Block columns, const Matrix& factors) {
  return as_block(combinations(columns, factors));
}

Block DeviceAlgebra::combine_and_round(Block columns, const Matrix& factors, int layers) {
  std::vector<Array<double>> results = combinations(columns, factors);
  for (Array<double>& result : std::span(results).first(layers < kExactLayers ? results.size() : 0))
    device_.run({rounded_runs(size_)},
                PeelLayers{.vector = result.in(), .rows = size_, .layers = layers, .sum = result.out()});
  return as_block(std::move(results));
}

VectorAlgebra::Corrections DeviceAlgebra::precondition(const Residuals& residuals,
                                                       const VectorHandle& diagonal, const Rows& rows,
                                                       const Matrix& on_rows, std::size_t compared) {
  std::vector<Array<double>> results = combinations(residuals.columns, residuals.factors);
  Eigen::VectorXd norms(results.size());
  for (Eigen::Index k = 0; k < norms.size(); ++k) {
    const auto residual = std::make_shared<DeviceVector>(std::move(results[k]));
    norms[k] = std::sqrt(inner_products({residual}, {residual})(0, 0));
    results[k] = std::move(residual->values);
    device_.run({size_}, Divide{{DeviceVector::of(diagonal).in(), residuals.shifts[k], kLeastDenominator},
                                results[k].out()});
  }
  put_rows(rows, on_rows, results);
  const Block vectors = as_block(std::move(results));
  const Block last(residuals.columns.end() - std::ptrdiff_t(compared), residuals.columns.end());
  return {vectors, norms, inner_products(last + vectors, vectors)};
}

bool DeviceAlgebra::share_an_empty_row(const Block& vectors) {
  const Array<In<double>> addresses = addresses_of(device_, vectors);
  auto found = Array<double>::zeros(device_, 1);
  device_.run({size_}, FindEmptyRow{addresses.in(), Index(vectors.size()), found.out()});
  double count = 0;
  found.read(0, {&count, 1});
  return count != 0;
}

void DeviceAlgebra::save(const VectorHandle& vector,
                         const std::function<void(std::span<const double>)>& write) {
  constexpr std::size_t kRowsAtOnce = 1 << 18;
  Vector piece;
  for (std::size_t first = 0; first < size_; first += kRowsAtOnce) {
    piece.resize(std::min(kRowsAtOnce, size_ - first));
    DeviceVector::of(vector).read(first, piece);
    write(piece);
  }
}

VectorHandle DeviceAlgebra::load(const std::function<void(std::span<double>)>& read) {
  Vector values(size_);
  read(values);
  return keep(std::move(values));
}

VectorHandle DeviceAlgebra::keep(Vector values) {
  return std::make_shared<DeviceVector>(Array<double>(device_, values));
}

std::span<const double> DeviceAlgebra::read(const VectorHandle& vector, Vector& spare) {
  spare.resize(size_);
  DeviceVector::of(vector).read(0, spare);
  return spare;
}

VectorHandle DeviceAlgebra::compact_diagonal(const Vector& exact, std::optional<double> /*lowest*/) {
  return std::make_shared<DeviceVector>(Array<double>(device_, exact));
}

VectorHandle DeviceAlgebra::blank() { return std::make_shared<DeviceVector>(Array<double>(device_, size_)); }

void DeviceAlgebra::write(const VectorHandle& blank, std::size_t first, std::span<const double> values) {
  const_cast<Array<double>&>(DeviceVector::of(blank)).write(first, values);
}

void DeviceAlgebra::cut_layer(const VectorHandle& vector, std::size_t first, int layer,
                              std::span<RoundedRun> runs) {
  const std::size_t row = first * kRoundedRun;
  Array<RoundedRun> cut(device_, runs.size());
  device_.run({runs.size()}, PeelLayers{.vector = DeviceVector::of(vector).in() + row,
                                        .rows = size_ - row,
                                        .layers = layer + 1,
                                        .last = cut.out()});
  cut.read(0, runs);
}

}  // namespace sigmaq::device
