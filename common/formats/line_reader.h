#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "common/formats/byte_stream.h"
#include "common/support/errors.h"

namespace sigmaq {

// Hands out the lines of a text in place, without their endings and without a byte-order mark.
class LineReader {
 public:
  static constexpr std::size_t kLongestLine = 1 << 20;
  // A line is followed by CR or LF, and this many bytes may be read past its end.
  static constexpr std::size_t kPadding = 8;

  explicit LineReader(ByteStream& stream);

  // Returns false at the end. The line lasts until the next call.
  bool next(std::string_view& line) {
    const char* stop = find_ending();
    if (stop == nullptr && (stop = refill()) == nullptr) return false;
    line = {rest_, stop};
    if (line.ends_with('\r')) line.remove_suffix(1);
    rest_ = stop + 1;
    ++number_;
    return true;
  }

  // Of the current line.
  std::string_view ending_of(std::string_view line) const {
    return ending_ == '\r' ? "\r" : line.data() + line.size() + 1 == rest_ ? "\n" : "\r\n";
  }

  // Up to so many bytes after the current line, with the same padding. They end that line's life.
  std::string_view look_ahead(std::size_t bytes);
  // Passes over whole lines at the start of those.
  void skip(std::size_t lines, std::size_t bytes) { number_ += lines, rest_ += bytes; }

  const std::string& name() const { return stream_.name(); }
  std::size_t number() const { return number_; }

  // Whether the file stops in the current line, before its ending.
  bool is_cut_off() const { return has_ended_ && rest_ == end_; }

  // An error in the current line.
  template <class... Args>
  InputError error(fmt::format_string<Args...> format, Args&&... args) const {
    return InputError("{}:{}: {}", name(), number_, fmt::format(format, std::forward<Args>(args)...));
  }

 private:
  const char* find_ending() const {
    return static_cast<const char*>(std::memchr(rest_, ending_, end_ - rest_));
  }
  const char* refill();
  std::size_t read_more(std::size_t bytes);

  ByteStream& stream_;
  std::vector<char> buffer_;
  const char* rest_;
  const char* end_;
  char ending_ = '\n';
  bool has_ended_ = false;
  std::size_t number_ = 0;
};

}  // namespace sigmaq
