#pragma once

#include "common/formats/byte_stream.h"
#include "common/formats/lists.h"

namespace sigmaq {

WaveFunction read_text_determinants(ByteStream& stream, std::span<const Shape> accepted);

}  // namespace sigmaq
