#pragma once

#include "common/formats/byte_stream.h"
#include "common/formats/input.h"

namespace sigmaq {

Input read_fcidump(ByteStream& stream, std::size_t memory);

}  // namespace sigmaq
