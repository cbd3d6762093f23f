#pragma once

#include <filesystem>
#include <optional>

#include "common/chemistry/states_in_parts.h"
#include "common/chemistry/system.h"
#include "common/formats/trexio_densities.h"
#include "common/formats/trexio_orbitals.h"

namespace sigmaq {

enum class TrexioBackEnd { kHdf5, kText };

// NAME.state2.h5 and so on, beside the file of the first state. States count from 0.
std::filesystem::path trexio_state_path(const std::filesystem::path& first, std::size_t state);

// Writes a copy of `original`, which has the same back end, with its determinants and states replaced.
// Without an original it writes `system`, which must be restricted and 8-fold. The old output stays until all
// is written. It holds all states, and names the files that write_trexio_state makes.
void write_trexio(const std::filesystem::path& output, TrexioBackEnd back_end, const StatesInParts& states,
                  const std::optional<std::filesystem::path>& original, const System& system);

// Writes a new file, in natural orbitals.
void write_trexio(const std::filesystem::path& output, TrexioBackEnd back_end, const StatesInParts& states,
                  const NaturalInput& input);

// Readers of release 2.3 or later see only the first state of a file. This gives another one a file of its
// own, beside the finished file `first`.
void write_trexio_state(const std::filesystem::path& first, const StatesInParts& states, std::size_t state);

// The file of one state: a copy with the rdm group replaced. It keeps the original's wave function of that
// state, unless that has other numbers of electrons.
void write_trexio(const std::filesystem::path& first, TrexioBackEnd back_end,
                  const StoredDensities& densities, const std::optional<std::filesystem::path>& original,
                  const System& system);

}  // namespace sigmaq
