#pragma once

#include <string_view>

#include "common/formats/line_reader.h"

namespace sigmaq {

// The part of the current line before `!` or `#`. A spreadsheet's failed cell, such as #N/A, starts like a
// comment but stands for lost data: that throws InputError.
std::string_view without_comment(const LineReader& lines, std::string_view line);

// A spreadsheet shows #### for a value that is wider than its cell. This counts them in a line that has
// nothing else, since only the reader knows whether a row can be that short.
std::size_t overflowed_cells(std::string_view line);

InputError failed_cell_error(const LineReader& lines, std::string_view cell);

}  // namespace sigmaq
