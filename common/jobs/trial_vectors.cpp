#include "common/jobs/trial_vectors.h"

#include <cmath>
#include <stdexcept>

#include "common/support/parallel.h"

namespace sigmaq {
namespace {

constexpr std::size_t kRun = 64;
constexpr std::size_t kRunsAtOnce = 256;

struct RoundedRun {
  float scale;
  std::array<std::int8_t, kRun> steps;
};

std::size_t runs_in(std::size_t size) { return (size + kRun - 1) / kRun; }

std::size_t encoded_size(Precision precision, std::size_t size) {
  return precision == Precision::kExact ? size * sizeof(double) : runs_in(size) * sizeof(RoundedRun);
}

RoundedRun round_run(double* values, std::size_t count) {
  double largest = 0;
#pragma omp simd reduction(max : largest)
  for (std::size_t i = 0; i < count; ++i)
    largest = std::abs(values[i]) > largest ? std::abs(values[i]) : largest;
  RoundedRun run{largest > 1e-30 ? float(largest / 127) : 0, {}};
  const double scale = run.scale;
  const double inverse = scale > 0 ? 1 / scale : 0;
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) {
    const int step = int(values[i] * inverse + 128.5) - 128;
    run.steps[i] = std::int8_t(step);
    values[i] = step * scale;
  }
  return run;
}

}  // namespace

void encode_vectors(std::span<Vector> vectors, Precision precision, Bytes& bytes) {
  for (Vector& vector : vectors) {
    const std::size_t start = bytes.size();
    bytes.resize(start + encoded_size(precision, vector.size()));
    if (precision == Precision::kExact) {
      std::memcpy(&bytes[start], vector.data(), vector.size() * sizeof(double));
      continue;
    }
    parallel_runs(runs_in(vector.size()), kRunsAtOnce, [&](std::size_t first, std::size_t last) {
      for (std::size_t r = first; r < last; ++r) {
        const RoundedRun run = round_run(&vector[r * kRun], std::min(kRun, vector.size() - r * kRun));
        std::memcpy(&bytes[start + r * sizeof run], &run, sizeof run);
      }
    });
  }
}

Vector decode_vectors(ByteView bytes, Precision precision, std::size_t size, int width) {
  const std::size_t each = encoded_size(precision, size);
  if (bytes.size() != width * each) throw std::runtime_error("the trial vectors do not fit the space");
  Vector x(size * width);
  parallel_runs(runs_in(size), kRunsAtOnce, [&](std::size_t first, std::size_t last) {
    for (std::size_t r = first; r < last; ++r)
      for (int v = 0; v < width; ++v) {
        const std::size_t count = std::min(kRun, size - r * kRun);
        std::array<double, kRun> values;
        if (precision == Precision::kExact) {
          std::memcpy(values.data(), &bytes[v * each + r * sizeof values], count * sizeof(double));
        } else {
          RoundedRun run;
          std::memcpy(&run, &bytes[v * each + r * sizeof run], sizeof run);
#pragma omp simd
          for (std::size_t i = 0; i < kRun; ++i) values[i] = run.steps[i] * double(run.scale);
        }
        for (std::size_t i = 0; i < count; ++i) x[(r * kRun + i) * width + v] = values[i];
      }
  });
  return x;
}

}  // namespace sigmaq
