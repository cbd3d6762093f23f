#include <gtest/gtest.h>

#include <cstring>

#include "common/device/self_checks.h"
#include "common/vectors/local_algebra.h"
#include "tests/chemistry/random_problems.h"
#include "tests/device/test_device.h"

namespace sigmaq::samples {
namespace {

Vector values_of(RowAlgebra& algebra, const VectorHandle& vector) {
  Vector spare, values(algebra.size());
  std::ranges::copy(algebra.read(vector, spare), values.begin());
  return values;
}

TEST(DeviceAlgebra, PassesTheCheckOfAProcess) {
  device::Device device = open_tested_device();
  EXPECT_NO_THROW(device::check_algebra(device));
}

TEST(DeviceAlgebra, CombinationsAndInnerProductsAreThoseOfDenseMatrices) {
  device::Device device = open_tested_device(2);
  Generator random(1);
  for (const Eigen::Index size : {0, 1, 31, 513, 70001})
    for (const Eigen::Index count : {1, 4, 9}) {
      device::DeviceAlgebra algebra(device, size);
      Matrix dense(size, count);
      Block vectors;
      for (auto column : dense.colwise()) {
        const Vector values = random.vector(size);
        std::ranges::copy(values, column.begin());
        vectors.push_back(algebra.keep(values));
      }
      const Matrix factors = Matrix::NullaryExpr(count, 10 - count, [&] { return random.number(); });
      const Matrix expected = dense.transpose().lazyProduct(dense.lazyProduct(factors).eval());
      EXPECT_TRUE(
          algebra.inner_products(vectors, algebra.combine(vectors, factors)).isApprox(expected, 1e-12))
          << size << " rows of " << count;
    }
}

// The master logs what a rank publishes as the very vector that the rank has kept.
TEST(DeviceAlgebra, LayersAreTheHostsToTheLastBit) {
  constexpr std::size_t kSize = 1000;
  device::Device device = open_tested_device();
  device::DeviceAlgebra on_device(device, kSize);
  LocalAlgebra on_host(kSize, std::nullopt);
  Vector x = Generator(2).vector(kSize);
  for (std::size_t i = 0; i < kSize; ++i) x[i] *= std::pow(1e-3, std::floor(double(i) / kRoundedRun));
  for (int layers = 1; layers <= kExactLayers; ++layers) {
    const auto rounded_by = [&](RowAlgebra& algebra) {
      const VectorHandle vector =
          algebra.combine_and_round({algebra.keep(x)}, Matrix::Ones(1, 1), layers).front();
      std::vector<RoundedRun> runs(rounded_runs(kSize) - 1);
      algebra.cut_layer(vector, 1, layers - 1, runs);
      Vector layer(kSize - kRoundedRun);
      unpack_runs(runs.data(), layer);
      return std::pair(values_of(algebra, vector), layer);
    };
    EXPECT_TRUE(rounded_by(on_device) == rounded_by(on_host)) << layers << " layers";
  }
}

TEST(DeviceAlgebra, VectorsGiveTheirMemoryBack) {
  device::Device device = open_tested_device();
  const double before = device.memory_left();
  device::DeviceAlgebra algebra(device, 1000);
  VectorHandle vector = algebra.scatter({3}, Matrix::Ones(1, 1)).front();
  EXPECT_EQ(algebra.inner_products({vector}, {vector})(0, 0), 1);
  EXPECT_EQ(device.memory_left(), before - 8000);
  vector.reset();
  EXPECT_EQ(device.memory_left(), before);
  EXPECT_THROW(device::Array<char>(device, std::size_t(before) + 1), device::Failure);
}

}  // namespace
}  // namespace sigmaq::samples
