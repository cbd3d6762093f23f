#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/formats/line_reader.h"

namespace sigmaq {

// The header of an FCIDUMP: a Fortran namelist. Keys and values are kept in capitals.
class Namelist {
 public:
  // Reads up to and including the line that closes the header.
  explicit Namelist(LineReader& lines);

  bool has(const std::string& key) const { return entries_.contains(key); }

  // These return nothing, or false, for an absent key, and throw InputError for a value of another type.
  std::optional<std::int64_t> integer(const std::string& key) const;
  std::vector<std::int64_t> integers(const std::string& key) const;
  bool is_on(const std::string& key) const;

  // "file:line" of a key, or of the header's end.
  std::string place_of(const std::string& key) const;

  // The header's lines as they were written, since some writers can be told only by their layout.
  const std::vector<std::string>& text() const { return text_; }

 private:
  struct Entry {
    std::size_t line;
    std::vector<std::string> values;
  };
  struct Token {
    std::size_t line;
    std::string text;
  };

  std::vector<Token> read_tokens(LineReader& lines);
  void assign(const Token& key, std::vector<std::string> values);

  std::string name_;
  std::vector<std::string> text_;
  std::size_t last_line_ = 0;
  std::map<std::string, Entry> entries_;
};

}  // namespace sigmaq
