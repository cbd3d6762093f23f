#pragma once

#include <functional>
#include <span>
#include <vector>

#include "master/davidson/search_state.h"
#include "master/davidson/small_matrices.h"

namespace sigmaq {

// Threaded passes over long vectors. Sums are taken in a fixed order, whatever the number of threads.

using Columns = std::vector<const double*>;

Columns columns_of(std::span<const Vector> vectors, std::span<const Vector> more = {});
std::vector<double*> writable_columns_of(std::span<Vector> vectors);
std::vector<Vector> new_vectors(std::size_t count, std::size_t size);

// Sums what add(first, last, sum) adds to a rows × columns matrix, over runs short enough to stay in cache.
Matrix sum_over_runs(std::size_t size, Eigen::Index rows, Eigen::Index columns,
                     const std::function<void(std::size_t, std::size_t, Matrix&)>& add);

Matrix inner_products(const Columns& left, const Columns& right, std::size_t size);

// results = columns × factors. A result may be one of the columns.
void combine(const Columns& columns, const Matrix& factors, std::span<Vector> results);

// The algebra of a Subspace.
class SearchSpace {
 public:
  explicit SearchSpace(Subspace& data) : data_(data) { find_ritz_pairs(); }

  Eigen::Index size() const { return Eigen::Index(data_.basis.size()); }
  const Subspace& data() const { return data_; }
  const Eigenpairs& ritz() const { return ritz_; }

  // Makes `trials` orthonormal to the basis and to each other, and drops what depends on the rest.
  // `products` is (basis, trials)ᵀ trials.
  void orthonormalise(std::vector<Vector>& trials, const Matrix& products) const;

  // `active` are the roots whose present Ritz vectors the next restart keeps.
  void extend(std::vector<Vector> trials, std::vector<Vector> images, const std::vector<int>& active);

  // Keeps the lowest `roots` Ritz vectors and up to `previous` of the step before. Returns the new basis in
  // terms of the old.
  Matrix restart(Eigen::Index roots, Eigen::Index previous);

  // The largest |uᵀ(Hv) - (Hu)ᵀv| between the newest `count` vectors and all, relative to H.
  double asymmetry(Eigen::Index count) const;

 private:
  Eigen::Map<const Matrix> square(const std::vector<double>& values) const {
    return {values.data(), size(), size()};
  }
  void find_ritz_pairs();

  Subspace& data_;
  Eigenpairs ritz_;
};

}  // namespace sigmaq
