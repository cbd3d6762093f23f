#pragma once

#include "common/vectors/stored_vector.h"

namespace sigmaq {

// For StoredVectors. They may be a run of the rows of longer vectors, from whose first all rows then count.
class LocalAlgebra : public virtual VectorAlgebra {
 public:
  // With a `scratch` folder, products and combinations that are not rounded go there.
  LocalAlgebra(std::size_t size, ScratchFolder scratch, std::size_t rows_before = 0)
      : size_(size), rows_before_(rows_before), scratch_(std::move(scratch)) {}

  VectorHandle keep(Vector values) const { return StoredVector::holding(std::move(values), scratch_); }

  // For `noise` and `precondition`. It is most precise near `lowest`, which by default is its own least
  // number.
  VectorHandle compact_diagonal(const Vector& exact, std::optional<double> lowest = {}) const;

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

 private:
  using Outputs = std::vector<std::shared_ptr<StoredVector>>;

  Outputs room_for(Eigen::Index count, Block& columns) const;

  std::size_t size_;
  std::size_t rows_before_;
  ScratchFolder scratch_;
};

}  // namespace sigmaq
