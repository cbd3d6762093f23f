#include "common/formats/line_reader.h"

#include <array>

namespace sigmaq {

LineReader::LineReader(ByteStream& stream)
    : stream_(stream), buffer_(kPadding), rest_(buffer_.data()), end_(rest_) {
  std::array<char, 3> mark{};
  if (stream.starts_with("\xef\xbb\xbf")) stream.read(mark);
}

// Returns how many came.
std::size_t LineReader::read_more(std::size_t bytes) {
  const std::size_t kept = end_ - rest_;
  std::memmove(buffer_.data(), rest_, kept);
  buffer_.resize(std::max(buffer_.size(), kept + bytes + 1 + kPadding));
  const std::size_t added = stream_.read({buffer_.data() + kept, bytes});
  rest_ = buffer_.data();
  end_ = rest_ + kept + added;
  return added;
}

std::string_view LineReader::look_ahead(std::size_t bytes) {
  if (const std::size_t kept = end_ - rest_; kept < bytes && !has_ended_) read_more(bytes - kept);
  return std::string_view(rest_, end_).substr(0, bytes);
}

const char* LineReader::refill() {
  constexpr std::size_t kBlock = 1 << 17;
  while (!has_ended_) {
    const std::size_t kept = end_ - rest_;
    if (kept > kLongestLine)
      throw InputError("{}:{}: the line is longer than the limit of 1 MiB", name(), number_ + 1);
    if (read_more(kBlock) == 0) {
      has_ended_ = true;
      if (kept != 0) buffer_[kept] = ending_, ++end_;
    }
    if (number_ == 0 && kept == 0) {
      const std::string_view start(rest_, end_);
      if (start.find('\0') != std::string_view::npos)
        throw InputError("{}: this is not text; of archives, only gzip is unpacked", name());
      if (start.find('\n') == std::string_view::npos && start.find('\r') != std::string_view::npos)
        ending_ = '\r';
    }
    if (const char* stop = find_ending()) return stop;
  }
  return nullptr;
}

}  // namespace sigmaq
