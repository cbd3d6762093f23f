#pragma once

#include <filesystem>

#include "common/chemistry/states_in_parts.h"
#include "common/chemistry/system.h"
#include "common/formats/trexio_densities.h"
#include "common/formats/trexio_orbitals.h"
#include "common/formats/trexio_writer.h"

namespace sigmaq {

bool has_trexio_extension(const std::filesystem::path& path);
// By its extension, or as a folder.
bool is_trexio_output(const std::filesystem::path& path);
bool suits_trexio(const Integrals& integrals);

// Throws InputError for a destination that write_wave_function could not write, so that no solve is wasted.
void check_output_path(const std::filesystem::path& output, const System& as_read);

// Writes states over all orbitals of the input, atomically. The name of `output` chooses between TREXIO and
// sigmaq's own format. A TREXIO output keeps all else that a TREXIO `input` holds, and each state after the
// first also gets the file that trexio_state_path names.
void write_wave_function(const std::filesystem::path& output, const StatesInParts& states,
                         const std::filesystem::path& input, const System& as_read);

// The same in the natural orbitals of the input, to TREXIO.
void write_wave_function(const std::filesystem::path& output, const StatesInParts& states,
                         const std::filesystem::path& input, const NaturalInput& natural);

// Writes these density matrices to trexio_state_path(output, densities.state), atomically. That file keeps
// all else that a TREXIO `input` holds.
void write_trexio_densities(const std::filesystem::path& output, const StoredDensities& densities,
                            const std::filesystem::path& input, const System& as_read);

}  // namespace sigmaq
