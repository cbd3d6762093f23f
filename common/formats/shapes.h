#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/chemistry/states_in_parts.h"
#include "common/formats/lists.h"

namespace sigmaq {

// Why occupations of this shape are not accepted, or nothing if they are.
std::optional<std::string> shape_mismatch(Shape found, std::span<const Shape> accepted);

std::vector<int> orbital_counts(std::span<const Shape> shapes);

// Holds a list that no text reader has checked to what read_determinants promises. Throws InputError.
void check_determinants(const std::string& file, const DeterminantList& list,
                        std::span<const Shape> accepted);
void check_determinants(const std::string& file, const StatesInParts& states,
                        std::span<const Shape> accepted);

}  // namespace sigmaq
