#pragma once

#include <array>
#include <span>

#include "common/formats/trexio_file.h"

// What the readers of TREXIO files share. Failures are InputError.
namespace sigmaq {

// Arrays are read in pieces, so that memory follows what the file holds and not what it claims.
constexpr std::int64_t kTrexioPiece = 1 << 20;

// Refuses a file on which libtrexio or HDF5 would crash.
TrexioFile open_trexio(const std::filesystem::path& path);

void require_field(const TrexioFile& file, bool is_present, std::string_view field);
void check_finite(const TrexioFile& file, std::span<const double> values, std::string_view field);

std::array<int, 2> trexio_electrons(const TrexioFile& file, int orbitals);

// Whether metadata.code has a name that starts so, in capitals.
bool is_written_by(const TrexioFile& file, std::string_view code);

}  // namespace sigmaq
