#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sigmaq {

// Cuts at blanks, commas, semicolons, bars, quotes and brackets, and leaves out empty fields.
void split_fields(std::string_view text, std::vector<std::string_view>& fields);

// Reads a finite number, as C or Fortran print it, from the start of [first, last). Returns its end, or null.
const char* scan_real(const char* first, const char* last, double& value);

// These take the whole field or nothing.
std::optional<double> real_in(std::string_view field);
std::optional<std::int64_t> integer_in(std::string_view field);

std::string in_capitals(std::string_view text);

// The start of a user's text, in quotes and safe for a terminal.
std::string excerpt(std::string_view text);

}  // namespace sigmaq
