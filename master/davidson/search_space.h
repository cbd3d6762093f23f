#pragma once

#include <vector>

#include "master/davidson/search_state.h"
#include "master/davidson/small_matrices.h"

namespace sigmaq {

// The algebra of a Subspace.
class SearchSpace {
 public:
  SearchSpace(Subspace& data, ScratchFolder scratch) : data_(data), scratch_(std::move(scratch)) {
    find_ritz_pairs();
  }

  Eigen::Index size() const { return Eigen::Index(data_.basis.size()); }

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
  void replace_by_combinations(std::vector<LongVector>& vectors, const Matrix& factors) const;

  Subspace& data_;
  ScratchFolder scratch_;
  Eigenpairs ritz_;
};

}  // namespace sigmaq
