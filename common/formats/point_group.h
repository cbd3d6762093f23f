#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/formats/listed_integrals.h"

namespace sigmaq {

// One reading of a file's symmetry labels. The irrep of a product is the XOR of these, which run from 0 to 7.
struct IrrepLabels {
  std::string convention;
  std::vector<int> labels;
};

// The readings that ORBSYM's numbers allow, likeliest first.
std::vector<IrrepLabels> readings_of_numbers(const std::vector<std::int64_t>& numbers);

// The same for names such as B2u, which get Molpro's numbers, or for numbers in text.
std::vector<IrrepLabels> readings_of_names(const std::vector<std::string>& names);

// Returns the first reading that no integral above `noise` breaks, and erases the integrals that do break it.
std::optional<IrrepLabels> impose_point_group(const std::vector<IrrepLabels>& readings, double noise,
                                              ListedIntegrals& listed);

}  // namespace sigmaq
