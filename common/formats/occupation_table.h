#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/formats/line_reader.h"

namespace sigmaq {

// Splits the lines of a list into occupations and the columns of numbers around them. The first line sets the
// columns, since a lone 0 or 2 in a later one could be either.
class OccupationTable {
 public:
  // `alphabet` holds the characters of an occupation, and `widths` the orbital counts to expect.
  OccupationTable(const LineReader& lines, std::string_view alphabet, std::vector<int> widths)
      : lines_(lines), alphabet_(alphabet), widths_(std::move(widths)) {}

  // Returns false for a blank line, a comment, or a title above the first row. Throws InputError.
  bool split(std::string_view line);

  // Followed by LineReader::kPadding readable bytes, as a line is.
  std::string_view occupations() const {
    return {occupations_.data(), occupations_.size() - LineReader::kPadding};
  }
  std::span<const double> numbers() const { return numbers_; }
  bool starts_with_number() const { return before_ != 0; }

 private:
  bool is_occupation(std::string_view field) const;
  void check_comment(std::string_view line);
  bool choose_columns(std::string_view line);

  const LineReader& lines_;
  std::string_view alphabet_;
  std::vector<int> widths_;
  bool has_columns_ = false;
  bool has_heading_ = false;                                          // a comment above the first row
  std::optional<std::pair<std::size_t, InputError>> lost_first_row_;  // with its number of cells
  std::size_t before_ = 0;
  std::size_t after_ = 0;
  std::vector<std::string_view> fields_;
  std::string occupations_;
  std::vector<double> numbers_;
};

}  // namespace sigmaq
