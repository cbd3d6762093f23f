#pragma once

#include "common/vectors/row_algebra.h"
#include "common/vectors/stored_vector.h"

namespace sigmaq {

// For StoredVectors.
class LocalAlgebra : public virtual RowAlgebra {
 public:
  // With a `scratch` folder, products and combinations that are not rounded go there.
  LocalAlgebra(std::size_t size, ScratchFolder scratch, std::size_t rows_before = 0)
      : size_(size), rows_before_(rows_before), scratch_(std::move(scratch)) {}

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

  VectorHandle keep(Vector values) final { return StoredVector::holding(std::move(values), scratch_); }
  std::span<const double> read(const VectorHandle& vector, Vector& spare) final;
  VectorHandle compact_diagonal(const Vector& exact, std::optional<double> lowest) final;
  VectorHandle blank() final { return StoredVector::exact(size_, scratch_); }
  void write(const VectorHandle& blank, std::size_t first, std::span<const double> values) final;
  void cut_layer(const VectorHandle& vector, std::size_t first, int layer, std::span<RoundedRun> runs) final;

 private:
  using Outputs = std::vector<std::shared_ptr<StoredVector>>;

  Outputs room_for(Eigen::Index count, Block& columns) const;

  std::size_t size_;
  std::size_t rows_before_;
  ScratchFolder scratch_;
};

}  // namespace sigmaq
