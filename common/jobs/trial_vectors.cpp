#include "common/jobs/trial_vectors.h"

#include <stdexcept>

#include "common/simd/rounding.h"
#include "common/support/parallel.h"

namespace sigmaq {
namespace {

constexpr std::size_t kPiece = 4 * kRoundedRun;
constexpr std::size_t kPiecesAtOnce = 32;
using Piece = std::array<RoundedRun, rounded_runs(kPiece)>;

}  // namespace

std::size_t encoded_size(Precision precision, std::size_t size) {
  return precision == Precision::kExact ? size * sizeof(double) : rounded_runs(size) * sizeof(RoundedRun);
}

Vector decode_vectors(ByteView bytes, Precision precision, std::size_t size, int width) {
  const std::size_t each = encoded_size(precision, size);
  if (bytes.size() != width * each) throw std::runtime_error("the trial vectors do not fit the space");
  Vector x(size * width);
  parallel_runs(size, kPiecesAtOnce * kPiece, [&](std::size_t first, std::size_t last) {
    Piece runs;
    std::array<double, kPiece> spare;
    for (; first < last; first += kPiece) {
      const std::size_t count = std::min(kPiece, last - first);
      double* values = width == 1 ? &x[first] : spare.data();
      for (int v = 0; v < width; ++v) {
        std::memcpy(precision == Precision::kRounded ? static_cast<void*>(runs.data()) : values,
                    &bytes[v * each + encoded_size(precision, first)], encoded_size(precision, count));
        if (precision == Precision::kRounded) unpack_runs(runs.data(), {values, count});
        for (std::size_t i = 0; i < count && width > 1; ++i) x[(first + i) * width + v] = values[i];
      }
    }
  });
  return x;
}

}  // namespace sigmaq
