#pragma once

#include <span>

#include "common/support/bytes.h"
#include "common/support/large_vector.h"

namespace sigmaq {

enum class Precision : std::uint32_t {
  kExact,
  kRounded  // 8 bits a coefficient, with one scale for each 64
};

// The bytes of one vector.
std::size_t encoded_size(Precision precision, std::size_t size);

// The coefficients of all `width` vectors for the first function, then for the second, and so on.
Vector decode_vectors(ByteView bytes, Precision precision, std::size_t size, int width);

}  // namespace sigmaq
