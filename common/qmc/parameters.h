#pragma once

#include <cstdint>

#include "common/support/bytes.h"

namespace sigmaq::qmc {

enum class Method : std::uint32_t { kVmc, kDmc };

// How one population samples. Times are imaginary, in 1/hartree, and concern DMC only: VMC chooses its own
// steps, and has no error from them.
struct Parameters {
  Method method = Method::kVmc;
  std::uint32_t walkers = 128;  // a multiple of 8 wastes no part of a vector register
  double time_step = 0.01;
  double warm_up = 20;        // before anything is measured; half as long from pooled walkers
  double weight_memory = 10;  // for how long the population's growth is carried as a weight

  bool operator==(const Parameters&) const = default;
};

// Throws InputError for values out of range.
void check(const Parameters& parameters);

// The bytes carry a version. Decoding checks, and throws std::runtime_error.
Bytes encode(const Parameters& parameters);
Parameters decode_parameters(ByteView bytes);

}  // namespace sigmaq::qmc
