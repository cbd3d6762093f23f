#include "master/solver/products.h"

#include <cmath>

#include "common/jobs/sigma_job.h"
#include "common/sigma/reference.h"
#include "common/support/parallel.h"
#include "common/support/stopwatch.h"
#include "master/vectors/passes.h"

namespace sigmaq {
namespace {

// Kernels hold the numbers of all vectors for the first function, then for the second, and so on.
Vector side_by_side(const Block& vectors, std::size_t size) {
  const std::size_t width = vectors.size();
  Vector together(size * width);
  pass_over(size, vectors, {}, {}, [&](const RowRun& run, Matrix&) {
    if (width == 1) std::copy_n(run.inputs[0], run.size, &together[run.first]);
    for (std::size_t i = 0; i < run.size && width > 1; ++i)
      for (std::size_t v = 0; v < width; ++v) together[(run.first + i) * width + v] = run.inputs[v][i];
  });
  return together;
}

std::vector<Vector> taken_apart(Vector together, std::size_t width) {
  std::vector<Vector> vectors(width);
  if (width == 1) {
    vectors[0] = std::move(together);
    return vectors;
  }
  constexpr std::size_t kCachedRows = 256;
  const std::size_t size = together.size() / width;
  for (Vector& vector : vectors) vector.resize(size);
  parallel_runs(size, 16 * kCachedRows, [&](std::size_t first, std::size_t last) {
    for (; first < last; first += kCachedRows)
      for (std::size_t v = 0; v < width; ++v)
        for (std::size_t f = first; f < std::min(last, first + kCachedRows); ++f)
          vectors[v][f] = together[f * width + v];
  });
  return vectors;
}

}  // namespace

void ProductStatistics::add(const ProductStatistics& later) {
  for (std::size_t width = 0; width < times.size(); ++width) {
    const ProductTimes& more = later.times[width];
    if (more.count != 0)
      times[width] = {times[width].count + more.count, times[width].seconds + more.seconds, more.fastest};
  }
  const IndexStatistics earlier = std::exchange(index, later.index);
  index.seconds += earlier.seconds;
  index.seconds_in_products += earlier.seconds_in_products;
}

double ProductStatistics::seconds() const {
  double sum = 0;
  for (const ProductTimes& of_width : times) sum += of_width.seconds;
  return sum;
}

Products::Products(const Integrals& integrals, const Space& space, int widest, double memory,
                   const Workplace& workplace, Summation summation)
    : integrals_(integrals), widest_(widest), executor_(workplace.executor) {
  const Resources local{workplace.resources.threads, std::size_t(std::max(memory, 0.0))};
  if (workplace.placement == Placement::kHere) {
    kernel_ = make_kernel(integrals, space, widest, local, summation);
    return;
  }
  executor_.start_job(sigma_job(integrals, space, widest), local,
                      [this](std::string_view, std::span<const ByteView> blobs, const Resources& resources) {
                        return make_sigma_worker(blobs, resources, &statistics_.index);
                      });
}

Products::~Products() { executor_.drop_worker(); }

void Products::multiply(const Space& part, const Block& vectors, const std::function<void(Vector)>& keep) {
  for (auto next = vectors.begin(); next != vectors.end();) {
    // The list kernel pads a block to a power of two, so five vectors are cheaper as four and one.
    const std::size_t left = vectors.end() - next;
    const std::size_t width = std::min<std::size_t>(widest_, left == 5 ? 4 : left);
    const Block together(next, next + std::ptrdiff_t(width));
    next += std::ptrdiff_t(width);
    const Stopwatch clock;
    std::vector<Vector> images =
        taken_apart(kernel_ ? multiply_here(part, together) : multiply_shared(part, together), width);
    const double seconds = clock.seconds();
    ProductTimes& times = statistics_.times[width - 1];
    times = {times.count + 1, times.seconds + seconds,
             times.count == 0 ? seconds : std::min(times.fastest, seconds)};
    for (Vector& image : images) keep(std::move(image));
  }
}

Vector Products::multiply_here(const Space& part, const Block& vectors) {
  kernel_->load(part, side_by_side(vectors, part.size()), int(vectors.size()));
  Vector sigma(part.size() * vectors.size());
  kernel_->multiply({0, part.size()}, sigma.data());
  statistics_.index = kernel_->statistics();
  return sigma;
}

Vector Products::multiply_shared(const Space& part, const Block& vectors) {
  constexpr int kRowsOfASlice = 2;
  const bool are_rounded = StoredVector::of(vectors.front()).is_rounded();
  Round round = sigma_round(part.sector, part.size(), int(vectors.size()),
                            are_rounded ? Precision::kRounded : Precision::kExact,
                            [&](int v, std::span<std::byte> place) {
                              const StoredVector& vector = StoredVector::of(vectors[v]);
                              if (are_rounded)
                                std::ranges::copy(std::as_bytes(vector.runs()), place.begin());
                              else
                                std::memcpy(place.data(), vector.to_vector().data(), place.size());
                            });
  round.is_plausible = [&](UnitRange units, ByteView result) {
    const std::span sigma(reinterpret_cast<const double*>(result.data()), result.size() / sizeof(double));
    return std::ranges::all_of(sigma, [](double value) { return std::isfinite(value); }) &&
           sample_agrees(part, vectors, functions_of(units, part.size()), sigma, kRowsOfASlice);
  };
  Vector sigma(part.size() * vectors.size());
  executor_.run_round(round, std::as_writable_bytes(std::span(sigma)));
  return sigma;
}

bool Products::sample_agrees(const Space& part, const Block& vectors, Interval rows,
                             std::span<const double> sigma, int samples) {
  // The vectors have length 1, so rounding stays far below this share of the largest element.
  constexpr double kRounding = 1e-12;
  std::vector<const StoredVector*> stored;
  for (const VectorHandle& vector : vectors) stored.push_back(&StoredVector::of(vector));
  for (int sample = 0; sample < samples && !rows.empty(); ++sample) {
    const std::size_t offset = std::uniform_int_distribution<std::size_t>(0, rows.size() - 1)(random_);
    std::vector<double> sums(vectors.size());
    double largest = 1;
    for_each_coupling(integrals_, part, rows.first + offset, [&](std::size_t column, double element) {
      for (std::size_t v = 0; v < vectors.size(); ++v) sums[v] += element * (*stored[v])[column];
      largest = std::max(largest, std::abs(element));
    });
    for (std::size_t v = 0; v < vectors.size(); ++v)
      if (!(std::abs(sums[v] - sigma[offset * vectors.size() + v]) <= kRounding * largest)) return false;
  }
  return true;
}

}  // namespace sigmaq
