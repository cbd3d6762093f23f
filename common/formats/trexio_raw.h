#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "common/chemistry/states_in_parts.h"

// Fields that only some releases of libtrexio know, taken from the file itself, so that every release reads
// and writes the same. A field has libtrexio's name, which starts with its group: "state_id".
namespace sigmaq {

class TrexioFile;

struct Coefficients {
  const StatesInParts* states;
  std::size_t state;
};

struct RawField {
  std::string name;
  std::variant<std::int64_t, double, std::string, std::vector<std::int64_t>, std::span<const double>,
               std::vector<std::string>, Coefficients>
      value;
};

// Release 2.2 keeps all states in one file, and later ones only the first. States count from 0.
inline std::string coefficient_field(std::size_t state) {
  return "determinant_coefficient" + (state == 0 ? "" : "_state_" + std::to_string(state));
}

// These three are empty if the file lacks the field, and throw InputError if it is damaged.

// An array, or a single number.
std::vector<double> read_raw_numbers(const TrexioFile& file, const std::string& field);
std::vector<std::string> read_raw_names(const TrexioFile& file, const std::string& field);
// One number a determinant.
std::vector<double> read_raw_coefficients(const TrexioFile& file, const std::string& field,
                                          std::size_t determinants);

// Closes a file that is being written, and adds fields that it lacks.
void close_with(TrexioFile& file, std::span<const RawField> fields);

}  // namespace sigmaq
