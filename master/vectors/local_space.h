#pragma once

#include "master/vectors/stored_vector.h"

namespace sigmaq {

// The operations of a VectorSpace that do not depend on H, for StoredVectors.
class LocalSpace : public VectorSpace {
 public:
  // With a `scratch` folder, products and combinations that are not rounded go there.
  LocalSpace(std::size_t size, ScratchFolder scratch) : size_(size), scratch_(std::move(scratch)) {}

  std::size_t size() const final { return size_; }
  VectorHandle diagonal() final;
  Block scatter(const Rows& rows, const Matrix& values) final;
  Matrix gather(const Block& vectors, const Rows& rows) final;
  VectorHandle noise(std::uint64_t seed, const VectorHandle& diagonal, double shift,
                     const Rows& skipped) final;
  Matrix inner_products(const Block& left, const Block& right) final;
  Block combine(Block columns, const Matrix& factors) final;
  Block combine_and_round(Block columns, const Matrix& factors) final;
  Corrections precondition(const Residuals& residuals, const VectorHandle& diagonal, const Rows& rows,
                           const Matrix& on_rows, std::size_t compared) final;
  bool share_an_empty_row(const Block& vectors) final;
  void save(const VectorHandle& vector, const std::function<void(std::span<const double>)>& write) final;
  VectorHandle load(const std::function<void(std::span<double>)>& read) final;

 protected:
  virtual Vector exact_diagonal() const = 0;

  VectorHandle keep(Vector values) const { return StoredVector::holding(std::move(values), scratch_); }

 private:
  using Outputs = std::vector<std::shared_ptr<StoredVector>>;

  Block combine_into(const Outputs& results, const Block& columns, const Matrix& factors) const;

  std::size_t size_;
  ScratchFolder scratch_;
};

}  // namespace sigmaq
