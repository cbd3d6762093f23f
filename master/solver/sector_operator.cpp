#include "master/solver/sector_operator.h"

#include <cmath>

#include "common/jobs/sigma_job.h"
#include "common/sigma/reference.h"
#include "common/support/parallel.h"
#include "common/support/progress.h"

namespace sigmaq {

std::vector<Vector> SectorOperator::multiply(std::span<const Vector> vectors, bool are_rounded) {
  std::vector<Vector> images;

  while (!vectors.empty()) {
    // The list kernel pads a block to a power of two, so five vectors are cheaper as four and one.
    const std::size_t width =
        std::min<std::size_t>(context_.widest, vectors.size() == 5 ? 4 : vectors.size());
    const Stopwatch clock;
    std::ranges::move(multiply_together(vectors.first(width), are_rounded), std::back_inserter(images));
    const double seconds = clock.seconds();
    ProductTimes& times = context_.times[width - 1];
    times = {times.count + 1, times.seconds + seconds,
             times.count == 0 ? seconds : std::min(times.fastest, seconds)};
    vectors = vectors.subspan(width);
  }

  return images;
}

std::vector<Vector> SectorOperator::multiply_together(std::span<const Vector> vectors, bool are_rounded) {
  Round round = sigma_round(part_.sector, vectors, are_rounded ? Precision::kRounded : Precision::kExact);
  round.is_plausible = [&](UnitRange units, ByteView result) {
    const std::span sigma(reinterpret_cast<const double*>(result.data()), result.size() / sizeof(double));
    return std::ranges::all_of(sigma, [](double value) { return std::isfinite(value); }) &&
           sample_agrees(vectors, functions_of(units, size()), sigma, 2);
  };
  const std::size_t width = vectors.size();
  Vector together(size() * width);
  context_.executor.run_round(round, std::as_writable_bytes(std::span(together)));
  std::vector<Vector> images(width);
  if (width == 1) return images[0].swap(together), images;
  for (Vector& image : images) image.resize(size());
  parallel_runs(size(), 1 << 12, [&](std::size_t first, std::size_t last) {
    constexpr std::size_t kCached = 256;
    for (; first < last; first += kCached)
      for (std::size_t v = 0; v < width; ++v)
        for (std::size_t f = first; f < std::min(last, first + kCached); ++f)
          images[v][f] = together[f * width + v];
  });
  return images;
}

bool SectorOperator::sample_agrees(std::span<const Vector> vectors, Interval rows,
                                   std::span<const double> sigma, int samples) {
  for (int sample = 0; sample < samples && !rows.empty(); ++sample) {
    const std::size_t offset = std::uniform_int_distribution<std::size_t>(0, rows.size() - 1)(random_);
    std::vector<double> sums(vectors.size());
    double largest = 1;
    for_each_coupling(context_.integrals, part_, rows.first + offset,
                      [&](std::size_t column, double element) {
                        for (std::size_t v = 0; v < vectors.size(); ++v)
                          sums[v] += element * vectors[v][column];
                        largest = std::max(largest, std::abs(element));
                      });
    // The vectors have length 1, so rounding stays far below this.
    for (std::size_t v = 0; v < vectors.size(); ++v)
      if (!(std::abs(sums[v] - sigma[offset * vectors.size() + v]) <= 1e-12 * largest)) return false;
  }
  return true;
}

}  // namespace sigmaq
