#pragma once

#include "common/device/device.h"
#include "common/vectors/row_algebra.h"

namespace sigmaq::device {

// Rounded numbers are kept as doubles too: a device has the bandwidth, and its loops stay simple.
struct DeviceVector : LongVector {
  explicit DeviceVector(Array<double> values) : values(std::move(values)) {}

  static const Array<double>& of(const VectorHandle& handle) {
    return dynamic_cast<const DeviceVector&>(*handle).values;
  }

  Array<double> values;
};

// So a search's vectors take at most this many times the memory that they would on the host.
constexpr double kVectorsOverTheHosts = 2;

std::vector<Numbers> numbers_of(const Block& vectors);

// For DeviceVectors.
class DeviceAlgebra : public virtual RowAlgebra {
 public:
  DeviceAlgebra(Device& device, std::size_t size, std::size_t rows_before = 0)
      : device_(device), size_(size), rows_before_(rows_before) {}

  std::size_t size() const final { return size_; }
  Block scatter(const Rows& rows, const Matrix& values) final;
  Matrix gather(const Block& vectors, const Rows& rows) final;
  VectorHandle noise(std::uint64_t seed, const VectorHandle& diagonal, double shift,
                     const Rows& skipped) final;
  Matrix inner_products(const Block& left, const Block& right) final;
  Block combine(Block columns, const Matrix& factors) final;
  Block combine_and_round(Block columns, const Matrix& factors, int layers) final;
  Corrections precondition(const Residuals& residuals, const VectorHandle& diagonal, const Rows& rows,
                           const Matrix& on_rows, std::size_t compared) final;
  bool share_an_empty_row(const Block& vectors) final;
  void save(const VectorHandle& vector, const std::function<void(std::span<const double>)>& write) final;
  VectorHandle load(const std::function<void(std::span<double>)>& read) final;

  VectorHandle keep(Vector values) final;
  std::span<const double> read(const VectorHandle& vector, Vector& spare) final;
  VectorHandle compact_diagonal(const Vector& exact, std::optional<double> lowest) final;
  VectorHandle blank() final;
  void write(const VectorHandle& blank, std::size_t first, std::span<const double> values) final;
  void cut_layer(const VectorHandle& vector, std::size_t first, int layer, std::span<RoundedRun> runs) final;

 private:
  std::vector<Array<double>> combinations(const Block& columns, const Matrix& factors);
  void put_rows(const Rows& rows, const Matrix& values, std::span<Array<double>> vectors);

  Device& device_;
  std::size_t size_;
  std::size_t rows_before_;
};

}  // namespace sigmaq::device
