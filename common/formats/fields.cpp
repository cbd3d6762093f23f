#include "common/formats/fields.h"

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace sigmaq {
namespace {

constexpr std::array<bool, 256> kSeparates = [] {
  std::array<bool, 256> table{};
  // Ctrl-Z ends files that DOS tools wrote.
  for (const unsigned char c : std::string_view(" \t\r\f\v,;|\"'()[]<>\x1a")) table[c] = true;
  return table;
}();

// The bytes of the separator at the start of `text`, or 0. Text pasted from a page has no-break spaces.
std::size_t separator_size(std::string_view text) {
  if (kSeparates[static_cast<unsigned char>(text[0])]) return 1;
  return text[0] == '\xc2' && text.starts_with("\xc2\xa0") ? 2 : 0;
}

// Fortran writes 1.5D-03, and 1.5-103 where the exponent takes three digits.
const char* scan_fortran_exponent(const char* first, const char* mantissa_end, const char* last,
                                  double& value) {
  const bool has_letter = *mantissa_end != '+' && *mantissa_end != '-';
  const char* exponent = mantissa_end + (has_letter ? 1 : 0);
  const char* digits = exponent + (exponent != last && (*exponent == '+' || *exponent == '-') ? 1 : 0);
  const char* end = std::find_if(digits, last, [](char c) { return c < '0' || c > '9'; });
  std::array<char, 128> text;
  if (end == digits || (!has_letter && end - digits != 3) || end - first >= std::ssize(text)) return nullptr;
  char* text_end = std::copy(first, mantissa_end, text.data());
  *text_end++ = 'e';
  text_end = std::copy(exponent, end, text_end);
  return fast_float::from_chars(text.data(), text_end, value).ptr == text_end ? end : nullptr;
}

}  // namespace

void split_fields(std::string_view text, std::vector<std::string_view>& fields) {
  fields.clear();
  while (!text.empty()) {
    std::size_t size = separator_size(text);
    if (size == 0) {
      while (size < text.size() && separator_size(text.substr(size)) == 0) ++size;
      fields.push_back(text.substr(0, size));
    }
    text.remove_prefix(size);
  }
}

const char* scan_real(const char* first, const char* last, double& value) {
  if (last - first > 1 && *first == '+' && first[1] != '-') ++first;
  const auto result = fast_float::from_chars(first, last, value);
  // Beyond the range of a double the value is 0 or infinite, and only newer releases call that an error.
  if (result.ec == std::errc::invalid_argument) return nullptr;
  const char* end = result.ptr;
  if (end != last && (*end == 'D' || *end == 'd' || *end == 'Q' || *end == 'q' || *end == '+' || *end == '-'))
    end = scan_fortran_exponent(first, end, last, value);
  return std::isfinite(value) ? end : nullptr;
}

std::optional<double> real_in(std::string_view field) {
  constexpr std::string_view kTypesetMinus = "\u2212";
  const bool is_negated = field.starts_with(kTypesetMinus);
  if (is_negated) field.remove_prefix(kTypesetMinus.size());
  double value = 0;
  const char* last = field.data() + field.size();
  if (field.empty() || scan_real(field.data(), last, value) != last) return std::nullopt;
  return is_negated ? -value : value;
}

std::optional<std::int64_t> integer_in(std::string_view field) {
  // Through a real, because numpy.savetxt and spreadsheets write 3 as 3.0.
  const std::optional<double> value = real_in(field);
  if (!value || *value != std::trunc(*value) || std::abs(*value) > 1e18) return std::nullopt;
  return std::int64_t(*value);
}

std::string in_capitals(std::string_view text) {
  std::string capitals(text);
  for (char& c : capitals)
    if (c >= 'a' && c <= 'z') c += 'A' - 'a';
  return capitals;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  std::string shown = "\"";
  for (const char c : text.substr(0, kLongest))
    shown +=
        c >= ' ' && c <= '~' ? std::string(1, c) : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  return shown + (text.size() > kLongest ? "...\"" : "\"");
}

}  // namespace sigmaq
