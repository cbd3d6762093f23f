#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/chemistry/system.h"
#include "common/chemistry/wave_function.h"
#include "common/support/resources.h"

namespace sigmaq {

struct Input {
  System system;
  std::string format;              // such as "FCIDUMP, 8-fold, ORBSYM from 1"
  std::vector<std::string> notes;  // what was assumed or ignored, one line each
  WaveFunction wave_function;      // a TREXIO file's own, over all its orbitals; else empty
  // From TREXIO's mo.class, counted from 0. They are still part of `system`.
  std::vector<int> core_orbitals;
  std::vector<int> deleted_orbitals;
};

// Reads an FCIDUMP (plain, gzip, or "-" for standard input) or a TREXIO file, told apart by content.
// Throws InputError, also for integrals that would not fit in resources.memory.
Input read_input(const std::filesystem::path& path, const Resources& resources);

}  // namespace sigmaq
