#pragma once

#include <filesystem>
#include <functional>
#include <span>

namespace sigmaq {

// Writes row-major doubles as NumPy's format 1.0, atomically. The array has two axes or more, and is never
// held whole: add_slab(i, zeros) adds the elements whose first index is i.
void write_npy(const std::filesystem::path& path, std::span<const std::size_t> shape,
               const std::function<void(std::size_t, std::span<double>)>& add_slab);

}  // namespace sigmaq
