#pragma once

#include <filesystem>

#include "common/chemistry/orbital_origin.h"

namespace sigmaq {

// What a TREXIO file shows of its orbitals without its two-electron integrals; nothing for any other file.
// Throws InputError for a damaged one.
OrbitalFingerprint read_orbital_fingerprint(const std::filesystem::path& path);

}  // namespace sigmaq
