#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "common/chemistry/wave_function.h"

namespace sigmaq {

struct Shape {
  int orbitals;
  int electrons;  // both spins together
};

// Reads a text list, a sigmaq wave function or a TREXIO file. There is at least one determinant; all have the
// same one of the accepted shapes and the same number of alpha electrons. Only a list without coefficients
// may repeat a determinant. `notes` learns of states that a TREXIO file counts but lacks. Throws InputError.
WaveFunction read_determinants(const std::filesystem::path& path, std::span<const Shape> accepted,
                               std::vector<std::string>* notes = nullptr);

struct StringShape {
  int orbitals;
  int electrons;
};

// Reads at least one bit string, all of the same one of the accepted shapes. Repeats stay. Throws InputError.
StringList read_strings(const std::filesystem::path& path, std::span<const StringShape> accepted);

}  // namespace sigmaq
