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
  run.scale = largest > 1e-30 ? float(largest / 127) : 0;
  const double scale = run.scale;
  const double inverse = scale > 0 ? 1 / scale : 0;
  double lost = 0;
#pragma omp simd reduction(+ : lost)
  for (std::size_t i = 0; i < count; ++i) {
    const double shifted = values[i] * inverse + 128.5;
    const int step = int(shifted > 0 && shifted < 256 ? shifted : 128) - 128;  // what is not finite is lost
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

}  // namespace sigmaq::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sigmaq {

HWY_EXPORT(pack);
HWY_EXPORT(unpack);

bool pack_runs(std::span<const double> values, RoundedRun* runs) {
  return HWY_DYNAMIC_DISPATCH(pack)(values, runs);
}

void unpack_runs(const RoundedRun* runs, std::span<double> values) {
  HWY_DYNAMIC_DISPATCH(unpack)(runs, values);
}

}  // namespace sigmaq
#endif
