#include "common/simd/rounding.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/simd/rounding.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sigmaq::HWY_NAMESPACE {

HWY_INLINE bool pack_run(const double* HWY_RESTRICT values, std::size_t count, RoundedRun& HWY_RESTRICT run) {
  double largest = 0;
#pragma omp simd reduction(max : largest)
  for (std::size_t i = 0; i < count; ++i)
    largest = std::abs(values[i]) > largest ? std::abs(values[i]) : largest;
  const double scale = scale_of_run(largest);
  run.scale = float(scale);
  const double inverse = scale > 0 ? 1 / scale : 0;
  double lost = 0;
#pragma omp simd reduction(+ : lost)
  for (std::size_t i = 0; i < count; ++i) {
    const int step = nearest_step(values[i] * inverse);
    run.steps[i] = std::int8_t(step);
    lost += std::abs(values[i] - step * scale);
  }
  return lost == 0;
}

HWY_INLINE void unpack_run(const RoundedRun& HWY_RESTRICT run, std::size_t count,
                           double* HWY_RESTRICT values) {
  const double scale = run.scale;
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) values[i] = int(run.steps[i]) * scale;
}

bool pack(std::span<const double> values, RoundedRun* runs) {
  bool is_exact = true;
  for (; values.size() >= kRoundedRun; values = values.subspan(kRoundedRun))
    is_exact &= pack_run(values.data(), kRoundedRun, *runs++);
  if (values.empty()) return is_exact;
  *runs = {};
  return pack_run(values.data(), values.size(), *runs) && is_exact;
}

void unpack(const RoundedRun* runs, std::span<double> values) {
  for (; values.size() >= kRoundedRun; values = values.subspan(kRoundedRun))
    unpack_run(*runs++, kRoundedRun, values.data());
  if (!values.empty()) unpack_run(*runs, values.size(), values.data());
}

void add(const RoundedRun* HWY_RESTRICT runs, double factor, std::span<double> values) {
  for (std::size_t first = 0; first < values.size(); first += kRoundedRun, ++runs) {
    const double scale = factor * runs->scale;
    const std::size_t count = std::min(kRoundedRun, values.size() - first);
    double* HWY_RESTRICT const sums = &values[first];
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) sums[i] += int(runs->steps[i]) * scale;
  }
}

void shorten(std::span<const RoundedRun> runs, Short* HWY_RESTRICT numbers) {
  for (const RoundedRun& run : runs) {
    const float scale = run.scale;
#pragma omp simd
    for (std::size_t i = 0; i < kRoundedRun; ++i)
      numbers[i] = Short(__builtin_bit_cast(std::uint32_t, float(run.steps[i]) * scale) >> 16);
    numbers += kRoundedRun;
  }
}

}  // namespace sigmaq::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sigmaq {

HWY_EXPORT(pack);
HWY_EXPORT(unpack);
HWY_EXPORT(add);
HWY_EXPORT(shorten);

bool pack_runs(std::span<const double> values, RoundedRun* runs) {
  return HWY_DYNAMIC_DISPATCH(pack)(values, runs);
}

void unpack_runs(const RoundedRun* runs, std::span<double> values) {
  HWY_DYNAMIC_DISPATCH(unpack)(runs, values);
}

void add_runs(const RoundedRun* runs, double factor, std::span<double> values) {
  HWY_DYNAMIC_DISPATCH(add)(runs, factor, values);
}

void peel_layer(std::span<double> rest, RoundedRun* runs) {
  pack_runs(rest, runs);
  add_runs(runs, -1, rest);
}

void shorten_runs(std::span<const RoundedRun> runs, Short* numbers) {
  HWY_DYNAMIC_DISPATCH(shorten)(runs, numbers);
}

}  // namespace sigmaq
#endif
