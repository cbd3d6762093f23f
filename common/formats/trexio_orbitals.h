#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/chemistry/active_space.h"
#include "common/chemistry/states_in_parts.h"
#include "common/formats/trexio_fields.h"
#include "common/formats/trexio_raw.h"

namespace sigmaq {

// What a file in other orbitals can take from a TREXIO file: the nuclei and the basis set, and the orbitals'
// coefficients and irreps, which are still to be rotated.
using TrexioBasis = TrexioFields;

// Throws InputError.
TrexioBasis read_trexio_basis(const std::filesystem::path& path);

// An input in natural orbitals. Frozen and empty orbitals are as they were, and where they were.
struct NaturalInput {
  System system;
  std::vector<double> rotation;  // [old orbital, new orbital], over all orbitals
  ActiveSpace orbitals;
  const TrexioBasis& basis;  // empty for an FCIDUMP
};

// What mo.type says of natural orbitals.
constexpr std::string_view kNaturalType = "Natural";

// Adds the basis set, and all that describes the orbitals but for their integrals, to a file that has mo.num.
void write_natural_orbitals(const TrexioFile& file, const NaturalInput& input, const StatesInParts& states);

// The part of the basis set that write_natural_orbitals leaves to close_with.
std::vector<RawField> later_basis_fields(const TrexioBasis& basis);

// Irreps as numbers from 1.
std::vector<std::string> irrep_numbers(const System& system);

}  // namespace sigmaq
