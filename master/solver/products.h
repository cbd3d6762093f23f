#pragma once

#include <random>

#include "master/solver/ci_vectors.h"
#include "master/vectors/stored_vector.h"

namespace sigmaq {

// H × vectors of this process: by a kernel here, or as the rounds of a job if there are slaves.
class Products {
 public:
  // A kernel here may use `memory` bytes. The arguments must outlive it.
  Products(const Integrals& integrals, const Space& space, int widest, double memory,
           const Workplace& workplace, Summation summation);
  Products(const Products&) = delete;
  Products& operator=(const Products&) = delete;
  ~Products();

  // Calls `keep` with the image of each of the vectors, which are StoredVectors over `part`.
  void multiply(const Space& part, const Block& vectors, const std::function<void(Vector)>& keep);

  // Recomputes `samples` random rows among `rows` by the Slater-Condon rules. `sigma` holds those rows, with
  // the products of all `vectors` side by side.
  bool sample_agrees(const Space& part, const Block& vectors, Interval rows, std::span<const double> sigma,
                     int samples);

  const ProductStatistics& statistics() const { return statistics_; }

 private:
  Vector multiply_here(const Space& part, const Block& vectors);
  Vector multiply_shared(const Space& part, const Block& vectors);

  const Integrals& integrals_;
  std::size_t widest_;
  Executor& executor_;
  std::unique_ptr<Kernel> kernel_;  // null if there are slaves
  ProductStatistics statistics_;
  std::minstd_rand random_;
};

}  // namespace sigmaq
