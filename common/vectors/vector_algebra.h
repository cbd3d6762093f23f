#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "common/algebra/small_matrices.h"

namespace sigmaq {

// A vector as long as a symmetry sector. It never changes, and only the VectorAlgebra that made it can read
// it.
class LongVector {
 public:
  virtual ~LongVector() = default;
};

using VectorHandle = std::shared_ptr<const LongVector>;
using Block = std::vector<VectorHandle>;
using Rows = std::vector<std::size_t>;  // rising

inline Block operator+(Block first, const Block& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// The preconditioner divides by |diagonal - shift|, but by no less than this many hartree. Without a floor, a
// model that is nearly exact would return the Ritz vector itself, and nothing new.
constexpr double kLeastDenominator = 0.03;

// The long vectors of one sector. Callers hold only handles and small matrices, so the vectors
// may live anywhere. Each operation is one pass over its vectors.
class VectorAlgebra {
 public:
  virtual ~VectorAlgebra() = default;

  virtual std::size_t size() const = 0;

  // One vector for each column of `values`, which are its numbers on `rows`. It is zero elsewhere.
  virtual Block scatter(const Rows& rows, const Matrix& values) = 0;
  virtual Matrix gather(const Block& vectors, const Rows& rows) = 0;

  // Random numbers of mean 0 and variance |diagonal - shift|, and zeros on the `skipped` rows.
  virtual VectorHandle noise(std::uint64_t seed, const VectorHandle& diagonal, double shift,
                             const Rows& skipped) = 0;

  // leftᵀ right
  virtual Matrix inner_products(const Block& left, const Block& right) = 0;

  // columns × factors. The results take over the room of columns that no one else holds.
  virtual Block combine(Block columns, const Matrix& factors) = 0;
  // The same, rounded to so many layers of 8 bits a number.
  virtual Block combine_and_round(Block columns, const Matrix& factors, int layers) = 0;

  struct Residuals {
    Block columns;
    Matrix factors;          // the residuals are columns × factors
    Eigen::VectorXd shifts;  // one for each
  };
  struct Corrections {
    Block vectors;
    Eigen::VectorXd residual_norms;
    Matrix products;  // (the last `compared` columns, vectors)ᵀ vectors
  };
  // Divides each residual by |diagonal - shift|, but takes the numbers on `rows` from `on_rows`.
  virtual Corrections precondition(const Residuals& residuals, const VectorHandle& diagonal, const Rows& rows,
                                   const Matrix& on_rows, std::size_t compared) = 0;

  // Whether every one of the vectors is exactly zero on some one row.
  virtual bool share_an_empty_row(const Block& vectors) = 0;

  // For files: a vector's numbers, piece by piece from the first row to the last. Each piece but the last is
  // a multiple of kRoundedRun long.
  virtual void save(const VectorHandle& vector,
                    const std::function<void(std::span<const double>)>& write) = 0;
  virtual VectorHandle load(const std::function<void(std::span<double>)>& read) = 0;
};

}  // namespace sigmaq
