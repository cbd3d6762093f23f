#include "common/device/self_checks.h"

#include <limits>
#include <set>

#include "common/sigma/reference.h"
#include "common/support/parallel.h"
#include "common/vectors/local_algebra.h"

namespace sigmaq::device {
namespace {

// It ends within a run of rounded numbers, and has more than one stretch of an inner product.
constexpr std::size_t kRowsOfTheCheck = 1500;

// Small matrices that depend on every pass.
std::vector<Matrix> exercise(RowAlgebra& algebra) {
  constexpr int kVectors = kTile + 1;
  Vector exact(kRowsOfTheCheck);
  // Multiples of 1/8, which the host's single precision holds.
  for (std::size_t row = 0; row < exact.size(); ++row) exact[row] = double(row % 97) / 8;
  const VectorHandle diagonal = algebra.compact_diagonal(exact, {});
  const auto numbers = [](Eigen::Index rows, Eigen::Index columns) {
    return Matrix::NullaryExpr(rows, columns,
                               [](Eigen::Index i, Eigen::Index j) { return random_number(i, j); })
        .eval();
  };
  const Rows rows{0, kRoundedRun, kRowsOfTheCheck - 1};
  Block vectors = algebra.scatter(rows, numbers(3, 1));
  const bool has_empty_row = algebra.share_an_empty_row(vectors);
  for (int seed = 1; seed < kVectors; ++seed) {
    for (std::size_t row = 0; row < exact.size(); ++row) exact[row] = random_number(seed, row);
    vectors.push_back(algebra.keep(exact));
  }
  const Block rounded = algebra.combine_and_round(vectors, Matrix::Identity(kVectors, kVectors), 1);
  const Block mixed = algebra.combine(rounded, numbers(kVectors, kVectors));
  const auto corrections = algebra.precondition({mixed, numbers(kVectors, 2), Eigen::Vector2d(-1, 2)},
                                                diagonal, rows, numbers(3, 2), 1);
  const Block noise{algebra.noise(1, diagonal, -1, {kRoundedRun})};
  return {algebra.inner_products(mixed, rounded),
          algebra.gather(noise + corrections.vectors, {0, 1, kRoundedRun}), corrections.residual_norms,
          corrections.products,
          Eigen::Vector2d(has_empty_row ? 1 : 0, algebra.share_an_empty_row(vectors) ? 1 : 0)};
}

}  // namespace

void check_algebra(Device& device) {
  // The host divides by its diagonal in single precision.
  constexpr double kTolerance = 1e-6;
  LocalAlgebra on_host(kRowsOfTheCheck, std::nullopt);
  DeviceAlgebra on_device(device, kRowsOfTheCheck);
  const auto agree = [=](const Matrix& a, const Matrix& b) { return a.isApprox(b, kTolerance); };
  if (!std::ranges::equal(exercise(on_host), exercise(on_device), agree))
    throw Failure(Failure::kWrong, "its sums of vectors are not the host's");
}

SampledRows::SampledRows(Device& device, const Integrals& integrals, const Space& part, Interval functions,
                         double rounder)
    : device_(device),
      rounding_(rounder * std::numeric_limits<double>::epsilon() *
                std::pow(part.electrons(kAlpha) + part.electrons(kBeta), 2)) {
  constexpr std::size_t kStretches = 6;
  // One row from each stretch, and the last, where a loop that is too short would show.
  std::set<std::size_t> rows{functions.size() - 1};
  for (std::size_t stretch = 0; stretch < kStretches; ++stretch) {
    const double within = (1 + random_number(functions.size(), stretch) / std::numbers::sqrt3) / 2;
    rows.insert(std::size_t((double(stretch) + within) / kStretches * double(functions.size() - 1)));
  }
  Rows places(rows.begin(), rows.end());
  elements_.resize(rows.size());
  std::vector<Rows> columns(rows.size());
  parallel_for(rows.size(), [&](std::size_t i) {
    for_each_coupling(integrals, part, functions.first + places[i], [&](std::size_t column, double element) {
      columns[i].push_back(column);
      elements_[i].push_back(element);
    });
  });
  for (const Rows& own : columns) places.insert(places.end(), own.begin(), own.end());
  places_ = {device, places};
  values_ = {device, places.size()};
}

void SampledRows::check(Numbers x, In<double> sigma) {
  // Of the largest element, for a vector of length 1, or of the sum of the terms' sizes.
  constexpr double kTolerance = 1e-11;
  const std::size_t rows = elements_.size();
  device_.run({rows}, GetRows{places_.in(), {.exact = sigma}, values_.out()});
  device_.run({places_.size() - rows}, GetRows{places_.in() + rows, x, values_.out() + rows});
  std::vector<double> values(values_.size());
  values_.read(0, values);
  const double* coefficient = &values[rows];
  for (std::size_t i = 0; i < rows; ++i) {
    double expected = 0, scale = 1;
    for (const double element : elements_[i]) {
      const double term = element * *coefficient++;
      expected += term;
      scale = std::max(scale + std::abs(term), std::abs(element));
    }
    if (!(std::abs(values[i] - expected) <= kTolerance * scale + rounding_))
      throw Failure(Failure::kWrong, "a row of its product breaks the Slater-Condon rules");
  }
}

}  // namespace sigmaq::device
