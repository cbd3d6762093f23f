#pragma once

#include <filesystem>

#include "common/chemistry/active_space.h"

// Determinants mean nothing without their orbitals. Only TREXIO says what those are, so other lists pass.
namespace sigmaq {

enum class ListOrbitals {
  kAlike,             // as far as the files show, and but for signs, which do not change a space
  kOtherHamiltonian,  // as at the next geometry of a curve, where the orbitals may well correspond
  kRotated,           // other orbitals of the same Hamiltonian
};

// `system` is all of `input`. Throws InputError for a damaged file.
ListOrbitals compare_orbitals(const std::filesystem::path& list, const std::filesystem::path& input,
                              const System& system, const ActiveSpace& orbitals);

// For a wave function whose coefficients count: throws InputError if the files show any difference, be it a
// sign, in an orbital that the `determinants` of the file `list` occupy.
void require_same_orbitals(const std::filesystem::path& list, const std::filesystem::path& input,
                           const DeterminantList& determinants);

}  // namespace sigmaq
