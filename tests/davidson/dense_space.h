#pragma once

#include <algorithm>
#include <numeric>
#include <random>

#include "common/vectors/local_algebra.h"
#include "master/davidson/vector_space.h"

namespace sigmaq {

// A sector whose H is a dense matrix, and whose model is on the lowest diagonal elements.
class DenseSpace : public LocalAlgebra, public VectorSpace {
 public:
  explicit DenseSpace(Matrix matrix, ScratchFolder scratch = {})
      : LocalAlgebra(matrix.rows(), std::move(scratch)), matrix_(std::move(matrix)) {}

  const Matrix& matrix() const { return matrix_; }
  void spoil_product(int number) { spoilt_ = number; }

  VectorHandle vector_of(const Eigen::VectorXd& values) { return keep({values.begin(), values.end()}); }
  Eigen::VectorXd values_of(const VectorHandle& vector) { return gather({vector}, all_rows()); }

  Model model(std::size_t rows) const override {
    Rows lowest = all_rows();
    std::ranges::stable_sort(lowest, {}, [&](Eigen::Index row) { return matrix_(row, row); });
    lowest.resize(std::min(rows, size()));
    std::ranges::sort(lowest);
    return {lowest, matrix_(lowest, lowest)};
  }

  VectorHandle diagonal() override {
    const Eigen::VectorXd values = matrix_.diagonal();
    return compact_diagonal({values.begin(), values.end()}, {});
  }

  Block multiply(const Block& vectors) override {
    Block images;
    for (const VectorHandle& vector : vectors) {
      Eigen::VectorXd image = matrix_ * values_of(vector);
      if (--spoilt_ == 0) image[image.size() / 2] += 1e-4;
      images.push_back(vector_of(image));
    }
    return images;
  }

 private:
  Rows all_rows() const {
    Rows rows(size());
    std::iota(rows.begin(), rows.end(), 0);
    return rows;
  }

  Matrix matrix_;
  int spoilt_ = 0;
};

inline Matrix random_matrix(std::mt19937& random, int size, double spread, double coupling,
                            double shift = 0) {
  std::uniform_real_distribution<double> number(-1, 1);
  Matrix matrix(size, size);
  for (int i = 0; i < size; ++i) {
    for (int j = 0; j < i; ++j) matrix(i, j) = matrix(j, i) = coupling * number(random);
    matrix(i, i) = shift + spread * number(random);
  }
  return matrix;
}

}  // namespace sigmaq
