#pragma once

#include <filesystem>
#include <span>

namespace sigmaq {

// Writes row-major doubles as NumPy's format 1.0, atomically. The array has two axes or more.
void write_npy(const std::filesystem::path& path, std::span<const double> values,
               std::span<const std::size_t> shape);

}  // namespace sigmaq
