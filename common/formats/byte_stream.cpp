#include "common/formats/byte_stream.h"

#include <fcntl.h>
#include <iconv.h>
#include <isa-l/igzip_lib.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "common/support/errors.h"

namespace sigmaq {

class ByteStream::Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  bool starts_with(std::string_view magic) {
    if (ahead_.size() < magic.size()) {
      std::string start(magic.size(), '\0');
      start.resize(read(start));
      ahead_ = std::move(start);
    }
    return ahead_.starts_with(magic);
  }

  std::size_t read(std::span<char> space) {
    std::size_t filled = ahead_.copy(space.data(), space.size());
    ahead_.erase(0, filled);
    while (filled < space.size() && !has_ended_) {
      const std::size_t count = read_some(space.subspan(filled));
      has_ended_ = count == 0;
      filled += count;
    }
    return filled;
  }

 private:
  // Returns 0 only at the end.
  virtual std::size_t read_some(std::span<char> space) = 0;

  std::string ahead_;
  bool has_ended_ = false;
};

namespace {

using Source = ByteStream::Source;

class FileSource : public Source {
 public:
  FileSource(const std::filesystem::path& path, std::string name)
      : name_(std::move(name)),
        descriptor_(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) fail();
  }
  ~FileSource() override { close(descriptor_); }

 private:
  std::size_t read_some(std::span<char> space) override {
    for (;;) {
      const ssize_t count = ::read(descriptor_, space.data(), space.size());
      if (count >= 0) return count;
      if (errno != EINTR) fail();
    }
  }

  [[noreturn]] void fail() const { throw InputError("cannot read {}: {}", name_, std::strerror(errno)); }

  std::string name_;
  int descriptor_;
};

class GzipSource : public Source {
 public:
  GzipSource(std::unique_ptr<Source> packed, std::string name)
      : name_(std::move(name)), packed_(std::move(packed)) {
    isal_inflate_init(&state_);
    state_.crc_flag = ISAL_GZIP;
  }

 private:
  std::size_t read_some(std::span<char> space) override {
    const auto room = std::uint32_t(std::min<std::size_t>(space.size(), 1 << 30));
    for (;;) {
      if (state_.block_state == ISAL_BLOCK_FINISH && !start_next_member()) return 0;
      const bool has_input = refill();
      state_.next_out = reinterpret_cast<std::uint8_t*>(space.data());
      state_.avail_out = room;
      if (isal_inflate(&state_) != ISAL_DECOMP_OK) throw InputError("{}: the gzip data is damaged", name_);
      if (state_.avail_out < room) return room - state_.avail_out;
      if (!has_input && state_.block_state != ISAL_BLOCK_FINISH)
        throw InputError("{}: the file is truncated: its gzip data ends early", name_);
    }
  }

  bool refill() {
    if (state_.avail_in == 0) {
      state_.avail_in = packed_->read(input_);
      state_.next_in = reinterpret_cast<std::uint8_t*>(input_.data());
    }
    return state_.avail_in != 0;
  }

  // `cat a.gz b.gz` and bgzip make several members; tape blocking pads the last with zeros.
  bool start_next_member() {
    while (refill() && *state_.next_in == 0) ++state_.next_in, --state_.avail_in;
    if (state_.avail_in == 0) return false;
    isal_inflate_reset(&state_);
    state_.crc_flag = ISAL_GZIP;
    return true;
  }

  std::string name_;
  std::unique_ptr<Source> packed_;
  std::array<char, 1 << 16> input_;
  inflate_state state_;
};

class Utf16Source : public Source {
 public:
  Utf16Source(std::unique_ptr<Source> wide, std::string name)
      : name_(std::move(name)), wide_(std::move(wide)), converter_(iconv_open("UTF-8", "UTF-16")) {
    if (reinterpret_cast<std::intptr_t>(converter_) == -1)
      throw InputError("{}: this system cannot convert UTF-16; save the file as UTF-8", name_);
  }
  ~Utf16Source() override { iconv_close(converter_); }

 private:
  std::size_t read_some(std::span<char> space) override {
    if (converted_.empty()) convert();
    const std::size_t count = converted_.copy(space.data(), space.size());
    converted_.remove_prefix(count);
    return count;
  }

  void convert() {
    const std::size_t fresh = wide_->read(std::span(input_).subspan(unconverted_));
    unconverted_ += fresh;
    char* from = input_.data();
    char* to = output_.data();
    std::size_t room = output_.size();
    const bool stopped = iconv(converter_, &from, &unconverted_, &to, &room) == std::size_t(-1);
    if (stopped && (errno != EINVAL || fresh == 0)) throw InputError("{}: the UTF-16 text is damaged", name_);
    std::memmove(input_.data(), from, unconverted_);
    converted_ = {output_.data(), to};
  }

  std::string name_;
  std::unique_ptr<Source> wide_;
  iconv_t converter_;
  std::array<char, 1 << 15> input_;
  std::array<char, 1 << 16> output_;
  std::size_t unconverted_ = 0;
  std::string_view converted_;
};

}  // namespace

ByteStream::ByteStream(const std::filesystem::path& path)
    : name_(path == "-" ? "standard input" : path.string()),
      source_(std::make_unique<FileSource>(path, name_)),
      is_compressed_(starts_with("\x1f\x8b")) {
  if (is_compressed_) source_ = std::make_unique<GzipSource>(std::move(source_), name_);
  if (starts_with("\xff\xfe") || starts_with("\xfe\xff"))
    source_ = std::make_unique<Utf16Source>(std::move(source_), name_);
}

ByteStream::~ByteStream() = default;

bool ByteStream::starts_with(std::string_view magic) { return source_->starts_with(magic); }

std::size_t ByteStream::read(std::span<char> space) { return source_->read(space); }

}  // namespace sigmaq
