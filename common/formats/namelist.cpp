#include "common/formats/namelist.h"

#include <algorithm>

#include "common/formats/comments.h"
#include "common/formats/fields.h"

namespace sigmaq {
namespace {

constexpr std::size_t kMostTitleLines = 1000;
constexpr std::size_t kLargestHeader = 1 << 20;
constexpr std::size_t kMostHeaderValues = 100'000;

// In capitals, without the comment and quoted strings, and with each `=` a field of its own.
std::string normalised(const LineReader& lines, std::string_view line) {
  std::string text;
  std::size_t i = 0;
  for (; i < line.size() && line[i] != '!' && line[i] != '#'; ++i) {
    const bool opens_string = line[i] == '\'' || line[i] == '"';
    const std::size_t closing = opens_string ? line.find(line[i], i + 1) : std::string_view::npos;
    if (closing != std::string_view::npos) {
      // A string may hold anything; only a word or a number can be a value that matters.
      for (++i; i < closing; ++i)
        text += std::isalnum(static_cast<unsigned char>(line[i])) != 0 ? line[i] : '.';
    } else if (line[i] == '=') {
      text += " = ";
    } else if (line[i] != '(' && line[i] != ')') {
      text += line[i];
    } else if (line[i] == '(') {
      text += '%';  // keeps the subscript of ORBSYM(3) in its key
    }
  }
  without_comment(lines, line.substr(i));  // refuses a spreadsheet's error
  return in_capitals(text);
}

// Skips any title, leaves the line of &FCI in `line`, and returns what follows that word.
std::string open_header(LineReader& lines, std::string_view& line) {
  std::vector<std::string_view> fields;
  bool is_empty = true;
  while (lines.number() < kMostTitleLines && lines.next(line)) {
    std::string text = normalised(lines, line);
    split_fields(text, fields);
    if (fields.empty()) continue;
    is_empty = false;
    if (fields[0].starts_with("&FCI") || fields[0].starts_with("$FCI"))
      return text.substr(fields[0].data() + fields[0].size() - text.data());
    if (fields.size() > 1 && fields[0] == "NORB" && fields[1] == "=") return text;
  }
  if (is_empty) throw InputError("{}: the file is empty", lines.name());
  throw InputError("{}: there is no &FCI header, so this is neither an FCIDUMP nor a TREXIO file",
                   lines.name());
}

// Where `/`, `&END` or `$END` stands. A slash before a letter belongs to a file name.
std::size_t find_closing(std::string_view text) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool word_follows =
        i + 1 < text.size() && std::isalnum(static_cast<unsigned char>(text[i + 1])) != 0;
    if (text[i] == '&' || text[i] == '$') return i;
    if (text[i] == '/' && (!word_follows || text.substr(i + 1).starts_with("END"))) return i;
  }
  return std::string_view::npos;
}

}  // namespace

std::vector<Namelist::Token> Namelist::read_tokens(LineReader& lines) {
  std::vector<Token> tokens;
  std::vector<std::string_view> fields;
  std::string_view line;
  std::string text = open_header(lines, line);
  const std::size_t first_line = lines.number();
  for (std::size_t bytes = 0; bytes < kLargestHeader; bytes += line.size() + 1) {
    if (text.find_first_not_of(" \t") != std::string::npos) text_.emplace_back(line);
    const std::size_t closing = find_closing(text);
    split_fields(std::string_view(text).substr(0, closing), fields);
    for (const std::string_view field : fields) tokens.push_back({lines.number(), std::string(field)});
    if (closing != std::string::npos) {
      split_fields(std::string_view(text).substr(closing), fields);
      if (fields.size() >= 5 && real_in(fields[1]))
        throw lines.error("an integral stands in the line that closes the header; give it a line of its own");
      return tokens;
    }
    if (!lines.next(line)) break;
    text = normalised(lines, line);
  }
  throw InputError("{}:{}: the header is not closed by &END or /", lines.name(), first_line);
}

Namelist::Namelist(LineReader& lines) : name_(lines.name()) {
  const std::vector<Token> tokens = read_tokens(lines);
  last_line_ = lines.number();
  const auto is_key = [&](std::size_t i) { return i + 1 < tokens.size() && tokens[i + 1].text == "="; };
  std::size_t total = 0;
  for (std::size_t i = 0; i < tokens.size();) {
    const Token& key = tokens[i];
    if (!is_key(i))
      throw InputError("{}:{}: expected KEY=value in the header, found {}", name_, key.line,
                       excerpt(key.text));
    std::vector<std::string> values;
    for (i += 2; i < tokens.size() && !is_key(i); ++i) {
      const std::string_view text = tokens[i].text;
      const std::size_t star = text.find('*');
      const auto repeats = star == std::string_view::npos ? std::nullopt : integer_in(text.substr(0, star));
      const std::size_t count = repeats && *repeats > 0 ? *repeats : 1;
      if ((total += count) > kMostHeaderValues)
        throw InputError("{}:{}: the header has more than {} values", name_, tokens[i].line,
                         kMostHeaderValues);
      constexpr std::size_t kLongestValue = 64;
      values.insert(values.end(), count, std::string(text.substr(repeats > 0 ? star + 1 : 0, kLongestValue)));
    }
    assign(key, std::move(values));
  }
}

void Namelist::assign(const Token& key, std::vector<std::string> values) {
  const std::size_t mark = key.text.find('%');
  const std::string name = key.text.substr(0, mark);
  Entry& entry = entries_.try_emplace(name, Entry{key.line, {}}).first->second;
  if (mark != std::string::npos) {
    if (integer_in(key.text.substr(mark + 1, key.text.find(':') - mark - 1)) != std::ssize(entry.values) + 1)
      throw InputError("{}:{}: the elements of {} must come in order", name_, key.line, excerpt(name));
    entry.values.insert(entry.values.end(), values.begin(), values.end());
  } else if (entry.values.empty() || entry.values == values) {
    entry.values = std::move(values);
  } else {
    throw InputError("{}:{}: the header gives {} twice, with different values", name_, key.line,
                     excerpt(name));
  }
}

std::vector<std::int64_t> Namelist::integers(const std::string& key) const {
  std::vector<std::int64_t> numbers;
  const auto entry = entries_.find(key);
  if (entry == entries_.end()) return numbers;
  for (const std::string& value : entry->second.values) {
    const auto number = integer_in(value);
    if (!number) throw InputError("{}: {} takes whole numbers, not {}", place_of(key), key, excerpt(value));
    numbers.push_back(*number);
  }
  return numbers;
}

std::optional<std::int64_t> Namelist::integer(const std::string& key) const {
  const std::vector<std::int64_t> numbers = integers(key);
  if (numbers.size() > 1)
    throw InputError("{}: {} takes one number, not {}", place_of(key), key, numbers.size());
  return numbers.empty() ? std::nullopt : std::optional(numbers[0]);
}

bool Namelist::is_on(const std::string& key) const {
  const auto entry = entries_.find(key);
  if (entry == entries_.end() || entry->second.values.empty()) return false;
  const std::string_view value = entry->second.values[0];
  if (const auto number = integer_in(value)) return *number != 0;
  const std::string_view letter = value.substr(value.starts_with('.') ? 1 : 0, 1);
  if (letter != "T" && letter != "F")
    throw InputError("{}: {} is true or false, not {}", place_of(key), key, excerpt(value));
  return letter == "T";
}

std::string Namelist::place_of(const std::string& key) const {
  const auto entry = entries_.find(key);
  return fmt::format("{}:{}", name_, entry == entries_.end() ? last_line_ : entry->second.line);
}

}  // namespace sigmaq
