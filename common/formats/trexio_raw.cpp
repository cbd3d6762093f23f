#include "common/formats/trexio_raw.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/formats/fields.h"
#include "common/formats/hdf5_fields.h"
#include "common/formats/line_reader.h"
#include "common/formats/trexio_file.h"
#include "common/formats/trexio_text_list.h"
#include "common/support/atomic_file.h"

namespace sigmaq {
namespace {

// The text back end has a file for each group. In it a single number is the line "NAME VALUE". An array is
// "dims_NAME 0 SIZE" and, further down, the line "NAME" and one line a value.
std::filesystem::path group_file(const TrexioFile& file, const std::string& field) {
  return file.path() / (field.substr(0, field.find('_')) + ".txt");
}

// Skips blank lines, as libtrexio does. Returns false if there is no such file.
template <class Visit>
bool for_each_line(const std::filesystem::path& path, Visit visit) {
  std::error_code absent;
  if (!std::filesystem::exists(path, absent)) return false;
  ByteStream stream(path);
  LineReader lines(stream);
  for (std::string_view line; lines.next(line);) {
    if (lines.is_cut_off()) throw lines.error("the file is truncated");
    const std::size_t first = line.find_first_not_of(' ');
    if (first != std::string_view::npos) visit(line.substr(first, line.find_last_not_of(' ') + 1 - first));
  }
  return true;
}

std::vector<std::string> read_text_values(const TrexioFile& file, const std::string& field) {
  const std::string single = field + " ";
  const std::string dimension = "dims_" + field + " 0 ";
  std::vector<std::string> values;
  std::int64_t size = 0;
  bool has_begun = false;
  for_each_line(group_file(file, field), [&](std::string_view line) {
    if (has_begun && std::ssize(values) < size) {
      values.emplace_back(line);
    } else if (line.starts_with(single)) {
      values.emplace_back(line.substr(line.rfind(' ') + 1));
    } else if (line.starts_with(dimension)) {
      size = integer_in(line.substr(dimension.size())).value_or(-1);
    } else if (line == field) {
      has_begun = true;
    }
  });
  if (size != 0 && std::ssize(values) != size) file.fail("it has not as many values as it counts", field);
  return values;
}

double number_in(const TrexioFile& file, std::string_view text, const std::string& field) {
  const std::optional<double> number = real_in(text);
  if (!number) file.fail(excerpt(text) + " is not a finite number", field);
  return *number;
}

template <class Value>
std::string text_of(const std::string& field, const Value& value) {
  if constexpr (std::is_arithmetic_v<Value>)
    return fmt::format("{0}_isSet 1 \n{0} {1} \n", field, value);
  else if constexpr (std::is_same_v<Value, std::string>)
    return fmt::format("len_{0} {1}\n{0}\n{2}\n", field, value.size() + 1, value);
  else
    return fmt::format("rank_{0} 1\ndims_{0} 0 {1}\n{0}\n{2}\n", field, value.size(), fmt::join(value, "\n"));
}

// Coefficients have a file of their own.
void add_text_field(const TrexioFile& file, const std::string& field, const Coefficients& value) {
  write_trexio_text_column(file.path() / (field + ".txt"), *value.states, value.state);
}

void add_text_field(const TrexioFile& file, const std::string& field, const auto& value) {
  std::string text;
  for_each_line(group_file(file, field), [&](std::string_view line) {
    // A release that knows an array writes these two lines even where it is absent.
    if (line != field && line != "rank_" + field + " 0") text += fmt::format("{}\n", line);
  });
  text += text_of(field, value);
  write_atomically(group_file(file, field), std::as_bytes(std::span(text)));
}

}  // namespace

std::vector<double> read_raw_numbers(const TrexioFile& file, const std::string& field) {
  if (!file.is_text()) return read_hdf5_numbers(file, field);
  std::vector<double> numbers;
  for (const std::string& text : read_text_values(file, field))
    numbers.push_back(number_in(file, text, field));
  return numbers;
}

std::vector<std::string> read_raw_names(const TrexioFile& file, const std::string& field) {
  return file.is_text() ? read_text_values(file, field) : read_hdf5_names(file, field);
}

std::vector<double> read_raw_coefficients(const TrexioFile& file, const std::string& field,
                                          std::size_t determinants) {
  std::vector<double> values;
  const auto add_line = [&](std::string_view line) { values.push_back(number_in(file, line, field)); };
  if (!file.is_text()) values = read_hdf5_numbers(file, field, std::max(determinants, kMostRawValues));
  const bool is_present =
      file.is_text() ? for_each_line(file.path() / (field + ".txt"), add_line) : !values.empty();
  if (is_present && values.size() != determinants)
    throw InputError("{}: {} coefficients for {} determinants", file.name(), values.size(), determinants);
  return values;
}

void close_with(TrexioFile& file, std::span<const RawField> fields) {
  // libtrexio writes its text files whole when it closes.
  if (file.is_text()) file.close();
  for (const RawField& field : fields) {
    if (file.is_broken()) break;
    if (file.is_text())
      std::visit([&](const auto& value) { add_text_field(file, field.name, value); }, field.value);
    else
      add_hdf5_field(file, field);
  }
  if (!file.is_text()) file.close();
}

}  // namespace sigmaq
