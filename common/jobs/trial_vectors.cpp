#include "common/jobs/trial_vectors.h"

#include <stdexcept>

#include "common/simd/rounding.h"
#include "common/support/parallel.h"

namespace sigmaq {
namespace {

constexpr std::size_t kPiece = 4 * kRoundedRun;
constexpr std::size_t kPiecesAtOnce = 32;
using Piece = std::array<RoundedRun, rounded_runs(kPiece)>;

std::size_t encoded_size(Precision precision, std::size_t size) {
  return precision == Precision::kExact ? size * sizeof(double) : rounded_runs(size) * sizeof(RoundedRun);
}

// Calls visit(first, count) for short pieces, on all threads.
template <class Visit>
void for_each_piece(std::size_t size, const Visit& visit) {
  parallel_runs(size, kPiecesAtOnce * kPiece, [&](std::size_t first, std::size_t last) {
    for (; first < last; first += kPiece) visit(first, std::min(kPiece, last - first));
  });
}

}  // namespace

void encode_vectors(std::span<const Vector> vectors, Precision precision, Bytes& bytes) {
  for (const Vector& vector : vectors) {
    const std::size_t start = bytes.size();
    bytes.resize(start + encoded_size(precision, vector.size()));
    for_each_piece(vector.size(), [&](std::size_t first, std::size_t count) {
      Piece runs;
      if (precision == Precision::kRounded && !pack_runs({&vector[first], count}, runs.data()))
        throw std::runtime_error("a trial vector is not rounded, or not finite");
      std::memcpy(&bytes[start + encoded_size(precision, first)],
                  precision == Precision::kRounded ? static_cast<const void*>(runs.data()) : &vector[first],
                  encoded_size(precision, count));
    });
  }
}

Vector decode_vectors(ByteView bytes, Precision precision, std::size_t size, int width) {
  const std::size_t each = encoded_size(precision, size);
  if (bytes.size() != width * each) throw std::runtime_error("the trial vectors do not fit the space");
  Vector x(size * width);
  for_each_piece(size, [&](std::size_t first, std::size_t count) {
    Piece runs;
    std::array<double, kPiece> spare;
    double* values = width == 1 ? &x[first] : spare.data();
    for (int v = 0; v < width; ++v) {
      std::memcpy(precision == Precision::kRounded ? static_cast<void*>(runs.data()) : values,
                  &bytes[v * each + encoded_size(precision, first)], encoded_size(precision, count));
      if (precision == Precision::kRounded) unpack_runs(runs.data(), {values, count});
      for (std::size_t i = 0; i < count && width > 1; ++i) x[(first + i) * width + v] = values[i];
    }
  });
  return x;
}

}  // namespace sigmaq
