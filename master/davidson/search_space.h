#pragma once

#include <stdexcept>
#include <vector>

#include "master/davidson/search_state.h"

namespace sigmaq {

// It needs only the small matrices.
Eigenpairs ritz_pairs_of(const Subspace& subspace);

// The algebra of a Subspace.
class SearchSpace {
 public:
  SearchSpace(VectorSpace& vectors, Subspace& data)
      : vectors_(vectors), data_(data), ritz_(ritz_pairs_of(data)) {}

  Eigen::Index size() const { return Eigen::Index(data_.basis.size()); }

  const Eigenpairs& ritz() const { return ritz_; }

  // The factors that make (basis, trials) into vectors that are orthonormal to the basis and to each other.
  // What depends on the rest is dropped. `products` is (basis, trials)ᵀ trials.
  Matrix orthonormalising_factors(const Matrix& products) const;

  // `active` are the roots whose present Ritz vectors the next restart keeps.
  void extend(const Block& trials, const Block& images, const std::vector<int>& active);

  // Keeps the lowest `roots` Ritz vectors and up to `previous` of the step before. Returns the new basis in
  // terms of the old.
  Matrix restart(Eigen::Index roots, Eigen::Index previous);

  // Throws unless uᵀ(Hv) = (Hu)ᵀv between the newest `count` vectors and all.
  void check_products(Eigen::Index count) const;

 private:
  Eigen::Map<const Matrix> square(const std::vector<double>& values) const {
    return {values.data(), size(), size()};
  }
  VectorSpace& vectors_;
  Subspace& data_;
  Eigenpairs ritz_;
};

// A node computes wrongly.
class WrongProducts : public std::runtime_error {
 public:
  explicit WrongProducts(const std::string& evidence)
      : std::runtime_error("a node computes wrongly: " + evidence) {}
};

// Throws that unless `difference`, which is uᵀ(Hv) - (Hu)ᵀv, is within the rounding of products of that
// `scale`.
void require_symmetric(double difference, double scale);

}  // namespace sigmaq
