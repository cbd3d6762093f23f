#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "common/formats/trexio_file.h"

// What the readers of TREXIO files share. Failures are InputError.
namespace sigmaq {

// libtrexio and HDF5 crash on some damaged files, so a child process goes first and calls `rehearse`.
TrexioFile open_trexio(const std::filesystem::path& path, void (*rehearse)(const TrexioFile&));

void require_field(const TrexioFile& file, bool is_present, std::string_view field);
void check_finite(const TrexioFile& file, std::span<const double> values, std::string_view field);

std::array<int, 2> trexio_electrons(const TrexioFile& file, int orbitals);

// An array of strings, without their blanks.
template <class Function>
std::vector<std::string> read_names(const TrexioFile& file, Function function, int count) {
  constexpr int kLongestName = 255;
  std::vector<std::array<char, kLongestName + 1>> buffers(count);
  std::vector<char*> pointers(count);
  std::ranges::transform(buffers, pointers.begin(), [](auto& buffer) { return buffer.data(); });
  file.call(function, pointers.data(), kLongestName);
  std::vector<std::string> names(pointers.begin(), pointers.end());
  for (std::string& name : names) std::erase_if(name, [](char c) { return c <= ' '; });
  return names;
}

}  // namespace sigmaq
