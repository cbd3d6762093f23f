#include "common/formats/line_reader.h"

#include <array>

namespace sigmaq {

LineReader::LineReader(ByteStream& stream)
    : stream_(stream), buffer_(kPadding), rest_(buffer_.data()), end_(rest_) {
  std::array<char, 3> mark{};
  if (stream.starts_with("\xef\xbb\xbf")) stream.read(mark);
}

const char* LineReader::refill() {
  constexpr std::size_t kBlock = 1 << 17;
  while (!has_ended_) {
    const std::size_t kept = end_ - rest_;
    if (kept > kLongestLine)
      throw InputError("{}:{}: the line is longer than the limit of 1 MiB", name(), number_ + 1);
    std::memmove(buffer_.data(), rest_, kept);
    buffer_.resize(std::max(buffer_.size(), kept + kBlock + 1 + kPadding));
    std::size_t size = kept + stream_.read({buffer_.data() + kept, kBlock});
    if (size == kept) {
      has_ended_ = true;
      if (kept != 0) buffer_[size++] = ending_;
    }
    rest_ = buffer_.data();
    end_ = rest_ + size;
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
