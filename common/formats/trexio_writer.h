#pragma once

#include <filesystem>
#include <optional>

#include "common/chemistry/system.h"
#include "common/chemistry/wave_function.h"
#include "common/formats/trexio_densities.h"
#include "common/formats/trexio_orbitals.h"

namespace sigmaq {

enum class TrexioBackEnd { kHdf5, kText };

// Writes a copy of `original`, which has the same back end, with its determinants and states replaced.
// Without an original it writes `system`, which must be restricted and 8-fold. The old output stays until all
// is written.
void write_trexio(const std::filesystem::path& output, TrexioBackEnd back_end,
                  const WaveFunction& wave_function, const std::optional<std::filesystem::path>& original,
                  const System& system);

// Writes a new file, in natural orbitals.
void write_trexio(const std::filesystem::path& output, TrexioBackEnd back_end,
                  const WaveFunction& wave_function, const NaturalInput& input);

// A copy with only the rdm group replaced. States with other numbers of electrons are dropped.
void write_trexio(const std::filesystem::path& output, TrexioBackEnd back_end,
                  const StoredDensities& densities, const std::optional<std::filesystem::path>& original,
                  const System& system);

}  // namespace sigmaq
