#include "common/formats/comments.h"

#include <algorithm>
#include <array>

#include "common/formats/fields.h"

namespace sigmaq {
namespace {

// In every language an error is in capitals, and most end in ! or ?: #REF!, #WERT!, #¿NOMBRE?. Other programs
// write the English ones in any case.
bool is_error_name(std::string_view field) {
  constexpr std::array<std::string_view, 22> kKnown{
      "#N/A",   "#REF!",         "#VALUE!",     "#DIV/0!", "#NAME?",    "#NUM!",
      "#NULL!", "#ERROR",        "#N/D",        "#N/B",    "#I/T",      "#N/V",
      "#Н/Д",   "#Δ/Υ",          "#NV",         "#SAKNAS", "#HIÁNYZIK", "#NENÍ_K_DISPOZICI",
      "#YOK",   "#GETTING_DATA", "#NEDOSTUPNÝ", "#PUUTTUU"};
  constexpr std::size_t kShortest = std::string_view("#REF!").size();
  const auto is_letter = [](unsigned char c) { return (c >= 'A' && c <= 'Z') || c > 0x7f; };
  if (std::ranges::count(kKnown, in_capitals(field)) != 0) return true;
  return field.size() >= kShortest && field[0] == '#' && is_letter(field[1]) && field == in_capitals(field) &&
         (field.ends_with('!') || field.ends_with('?'));
}

// Shorter runs comment out comments, and longer ones are ruled lines.
bool is_run_of_hashes(std::string_view field) {
  constexpr std::size_t kNarrowestCell = 3;
  constexpr std::size_t kWidestCell = 19;
  return field.size() >= kNarrowestCell && field.size() <= kWidestCell &&
         field.find_first_not_of('#') == std::string_view::npos;
}

bool is_datum(std::string_view field) {
  return real_in(field) || is_error_name(field) ||
         field.find_first_not_of("20abAB") == std::string_view::npos;
}

}  // namespace

std::string_view without_comment(const LineReader& lines, std::string_view line) {
  const std::string_view text(line.begin(),
                              std::ranges::find_if(line, [](char c) { return c == '!' || c == '#'; }));
  if (!line.substr(text.size()).starts_with('#')) return text;
  std::vector<std::string_view> fields;
  split_fields(line.substr(text.size()), fields);
  const std::string_view first = fields[0];
  if (is_error_name(first)) throw failed_cell_error(lines, first);
  if (!is_run_of_hashes(first)) return text;
  // Hashes before words are a heading. Among data, they are a cell.
  std::erase_if(fields, is_run_of_hashes);
  if (!std::ranges::all_of(fields, is_datum)) return text;
  if (fields.empty()) split_fields(text, fields);
  if (!fields.empty()) throw failed_cell_error(lines, first);
  return text;
}

std::size_t overflowed_cells(std::string_view line) {
  std::vector<std::string_view> fields;
  split_fields(line, fields);
  return std::ranges::all_of(fields, is_run_of_hashes) ? fields.size() : 0;
}

InputError failed_cell_error(const LineReader& lines, std::string_view cell) {
  return lines.error(
      "{} is what a spreadsheet shows for a value that it lacks or cannot fit: restore the value, or put a "
      "blank after the first # if this is a comment",
      excerpt(cell));
}

}  // namespace sigmaq
