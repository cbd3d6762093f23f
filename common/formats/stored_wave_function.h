#pragma once

#include <filesystem>
#include <string_view>

#include "common/chemistry/states_in_parts.h"
#include "common/formats/byte_stream.h"

namespace sigmaq {

// sigmaq's own format, laid out in docs/reference/byte-layouts.md. Line endings show up a text-mode transfer.
constexpr std::string_view kStoredMagic = "\x89sigmaq wave\r\n\x1a\n";

void store_wave_function(const std::filesystem::path& path, const StatesInParts& states);

// Throws InputError for a file that is damaged, or from a later release.
WaveFunction load_wave_function(ByteStream& stream);

// The same for a plain file, which is checked now and stays open. Nothing for any other file, or for one with
// no more determinants than a part has.
std::optional<StatesInParts> open_long_wave_function(const std::filesystem::path& path);

}  // namespace sigmaq
