#pragma once

#include <optional>
#include <string_view>

#include "common/chemistry/active_space.h"
#include "common/chemistry/states_in_parts.h"
#include "common/formats/input.h"

// Between the orbitals of an input, which files cover, and the active ones, which the solver sees.
namespace sigmaq {

// Beyond the input's own core orbitals, the lowest are frozen and the next are active. Throws InputError.
ActiveSpace choose_orbitals(const Input& input, int frozen_count, std::optional<int> active_count,
                            std::string_view name);

// A list over all orbitals, or over the active ones.
WaveFunction read_list(const std::filesystem::path& path, const System& system, const ActiveSpace& orbitals);

// The same in parts: see open_long_wave_function.
std::optional<StatesInParts> open_long_list(const std::filesystem::path& path, const System& system,
                                            const ActiveSpace& orbitals);

// Leaves out the determinants that break the active space or, if their file `must_fit`, throws InputError.
WaveFunction over_active_orbitals(WaveFunction given, const ActiveSpace& orbitals,
                                  const std::filesystem::path* must_fit);

WaveFunction over_all_orbitals(WaveFunction wave_function, const ActiveSpace& orbitals);
StatesInParts over_all_orbitals(StatesInParts states, const ActiveSpace& orbitals);

}  // namespace sigmaq
