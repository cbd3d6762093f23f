#pragma once

#include <filesystem>

#include "common/chemistry/states_in_parts.h"

namespace sigmaq {

// The determinants of a TREXIO text folder. libtrexio gives each word 10 columns up to version 2.5.0 and 20
// after it, and misreads the other width, as well as its own words of over 10 digits. So this one file is
// ours.

// Reads either width. Throws InputError.
DeterminantList read_trexio_text_list(const std::filesystem::path& folder, int orbitals);

// Replaces the list.
void write_trexio_text_list(const std::filesystem::path& folder, const StatesInParts& states, bool is_wide);

// The coefficients of one state, and the file beside them that counts them.
void write_trexio_text_column(const std::filesystem::path& path, const StatesInParts& states,
                              std::size_t state);

}  // namespace sigmaq
