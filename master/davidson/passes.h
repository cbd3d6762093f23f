#pragma once

#include <functional>
#include <span>
#include <vector>

#include "master/davidson/long_vector.h"
#include "master/davidson/small_matrices.h"

namespace sigmaq {

// Threaded passes over long vectors. Sums are taken in a fixed order, whatever the number of threads.

// Vectors of one length, side by side. They must outlive it.
class Columns {
 public:
  template <class... Groups>
  explicit Columns(const Groups&... groups) {
    (add(groups), ...);
  }

  Eigen::Index count() const { return std::ssize(columns_); }

  // Some rows of all the columns, few enough to stay in cache.
  struct Run {
    std::size_t first;
    std::size_t size;
    std::span<const double* const> columns;  // each starts at row `first`
    double* spare;                           // kRunSize numbers for each spare column
  };
  static constexpr std::size_t kRunSize = 1024;

  // Returns the sum of what add(run, sum) adds to a matrix of `rows` × `columns`.
  Matrix sum_over_runs(Eigen::Index rows, Eigen::Index columns, std::size_t spare_columns,
                       const std::function<void(const Run&, Matrix&)>& add) const;

  // (these columns)ᵀ (the last `right` of them), for the first `left` columns.
  Matrix inner_products(Eigen::Index left, Eigen::Index right) const;

  // results = these columns × factors. A result may be one of the columns.
  void combine(const Matrix& factors, std::span<Vector> results) const;
  void combine(const Matrix& factors, const std::vector<LongVector*>& results) const;

 private:
  struct Column {
    const LongVector* stored;
    const double* plain;
  };

  void add(std::span<const LongVector> vectors);
  void add(std::span<const Vector> vectors);

  std::vector<Column> columns_;
  std::size_t size_ = 0;
};

// Where each of `vectors` has row `first`.
std::vector<double*> rows_from(std::span<Vector> vectors, std::size_t first);

}  // namespace sigmaq
