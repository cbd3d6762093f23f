#include "common/formats/occupation_table.h"

#include <algorithm>

#include "common/formats/comments.h"
#include "common/formats/fields.h"

namespace sigmaq {
namespace {

// A word, as opposed to a mistyped determinant or one that spells its spins u and d.
bool is_title_word(std::string_view field) {
  const std::string word = in_capitals(field);
  const auto is_foreign = [](char c) { return c >= 'C' && c <= 'Z' && c != 'D' && c != 'U'; };
  return word.find_first_of("0123456789") == std::string::npos &&
         std::ranges::count_if(word, is_foreign) >= 2 && word != "INF" && word != "NAN";
}

// Such as "2200 0,9": a comma between digits, in a row without a point that something else divides into
// columns.
bool has_decimal_comma(std::string_view row) {
  const auto is_digit = [&](std::size_t i) { return i < row.size() && row[i] >= '0' && row[i] <= '9'; };
  const std::size_t comma = row.find(',');
  const std::size_t divider = row.find_first_of("; \t", row.find_first_not_of(" \t"));
  return comma != std::string_view::npos && is_digit(comma - 1) && is_digit(comma + 1) &&
         row.find('.') == std::string_view::npos && divider < row.find_last_not_of("; \t");
}

}  // namespace

bool OccupationTable::is_occupation(std::string_view field) const {
  return std::ranges::all_of(field, [&](char c) { return alphabet_.find(c) != std::string_view::npos; });
}

// The occupations are the longest run of fields that hold nothing else. Returns false for a title.
bool OccupationTable::choose_columns(std::string_view line) {
  const auto fits = [&](std::size_t width) { return std::ranges::count(widths_, width) != 0; };
  std::size_t longest = 0;
  for (std::size_t first = 0, last = 0; first < fields_.size(); first = ++last) {
    std::size_t width = 0;
    for (; last < fields_.size() && is_occupation(fields_[last]); ++last) width += fields_[last].size();
    if (width <= longest) continue;
    longest = width;
    before_ = first;
    after_ = fields_.size() - last;
  }
  const bool looks_like_row = longest > 1 && 2 * longest > std::size_t(std::ranges::min(widths_));
  if (!looks_like_row && std::ranges::any_of(fields_, is_title_word)) return false;
  if (longest == 0)
    throw lines_.error("expected one of the characters {} for each orbital, found {}", alphabet_,
                       excerpt(line));
  // A row number 0 or 1 may have joined the run.
  if (!fits(longest) && fields_.size() - before_ - after_ == 2 && fields_[before_].size() == 1 &&
      fits(longest - 1))
    ++before_;
  constexpr std::size_t kMostColumns = 1000;
  if (before_ + after_ > kMostColumns) throw lines_.error("more than {} columns of numbers", kMostColumns);
  return true;
}

// A line of only #### is a lost row if it has as many cells as a row. Above the first row, it may also frame
// a comment.
void OccupationTable::check_comment(std::string_view line) {
  const std::size_t cells = overflowed_cells(line);
  if (has_columns_) {
    if (cells > before_ + after_) throw failed_cell_error(lines_, line);
  } else if (cells == 0) {
    has_heading_ |= line.find_first_of("#!") != std::string_view::npos;
  } else {
    lost_first_row_ = {cells, failed_cell_error(lines_, line)};
  }
}

bool OccupationTable::split(std::string_view line) {
  const std::string_view text = without_comment(lines_, line);
  split_fields(text, fields_);
  if (fields_.empty()) {
    check_comment(line);
    return false;
  }
  if (!has_columns_) has_columns_ = choose_columns(line);
  if (!has_columns_) return false;
  if (lost_first_row_ && !has_heading_ && lost_first_row_->first > before_ + after_)
    throw InputError(lost_first_row_->second);
  if (has_decimal_comma(text)) throw lines_.error("{} has a decimal comma; write a point", excerpt(line));
  if (fields_.size() <= before_ + after_)
    throw lines_.error("expected {} numbers beside the occupations, as in the first row, found {}",
                       before_ + after_, excerpt(line));
  occupations_.clear();
  numbers_.clear();
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    if (i >= before_ && i < fields_.size() - after_) {
      if (!is_occupation(fields_[i]))
        throw lines_.error("expected one of the characters {} for each orbital, found {}", alphabet_,
                           excerpt(fields_[i]));
      occupations_ += fields_[i];
    } else if (const std::optional<double> number = real_in(fields_[i])) {
      if (fields_[i].data() != line.data() && *(fields_[i].data() - 1) == '(' &&
          line.substr(fields_[i].end() - line.begin()).starts_with(')'))
        throw lines_.error("brackets around {} may mean a negative number; write its sign",
                           excerpt(fields_[i]));
      numbers_.push_back(*number);
    } else {
      throw lines_.error("{} is neither a number nor made of the characters {}", excerpt(fields_[i]),
                         alphabet_);
    }
  }
  occupations_.append(LineReader::kPadding, '\n');
  return true;
}

}  // namespace sigmaq
