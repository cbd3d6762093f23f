#pragma once

#include <filesystem>
#include <string_view>

#include "common/chemistry/wave_function.h"
#include "common/formats/byte_stream.h"

namespace sigmaq {

// sigmaq's own format, which docs/formats.md lays out. The line endings show up a transfer in text mode.
constexpr std::string_view kStoredMagic = "\x89sigmaq wave\r\n\x1a\n";

void store_wave_function(const std::filesystem::path& path, const WaveFunction& wave_function);

// Throws InputError for a file that is damaged, or from a later release.
WaveFunction load_wave_function(ByteStream& stream);

}  // namespace sigmaq
