#pragma once

#include <filesystem>

namespace sigmaq {

// libtrexio and HDF5 crash or spin on some damaged files, so a small program reads each file first. It is
// started afresh: a fork would copy the locks that other threads hold, and hangs OpenBLAS in the parent.
// False where the system does not let the program run.
bool crashes_trexio_probe(const std::filesystem::path& path);

}  // namespace sigmaq
