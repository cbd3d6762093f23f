#pragma once

#include <filesystem>
#include <string_view>

#include "common/formats/input.h"

namespace sigmaq {

constexpr std::string_view kHdf5Magic = "\x89HDF\r\n\x1a\n";

// The text back end is a folder with a file for each group.
bool is_trexio_folder(const std::filesystem::path& path);

// In either back end. It reads nothing from a pipe.
bool is_trexio(const std::filesystem::path& path);

Input read_trexio(const std::filesystem::path& path, std::size_t memory);

// Needs no integrals in the file. `notes` learns why a state that the file counts is not among those read.
WaveFunction read_trexio_wave_function(const std::filesystem::path& path,
                                       std::vector<std::string>* notes = nullptr);

}  // namespace sigmaq
