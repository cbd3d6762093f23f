#pragma once

#include "common/formats/trexio_raw.h"

// trexio_raw.h for the HDF5 back end, through the HDF5 that libtrexio has loaded.
namespace sigmaq {

// No array of states, shells or primitives is longer.
constexpr std::size_t kMostRawValues = 1 << 20;

std::vector<double> read_hdf5_numbers(const TrexioFile& file, const std::string& field,
                                      std::size_t most = kMostRawValues);
std::vector<std::string> read_hdf5_names(const TrexioFile& file, const std::string& field);
void add_hdf5_field(const TrexioFile& file, const RawField& field);

}  // namespace sigmaq
