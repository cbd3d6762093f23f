#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace sigmaq {

// The content of a file, or of standard input for "-": inflated where it is gzip, and in UTF-8 where it is
// UTF-16. It reads forwards only, so pipes work. Failures are InputError.
class ByteStream {
 public:
  class Source;

  explicit ByteStream(const std::filesystem::path& path);
  ~ByteStream();

  const std::string& name() const { return name_; }
  bool is_compressed() const { return is_compressed_; }

  // Looks at what comes next without consuming it.
  bool starts_with(std::string_view magic);

  // Fills `space`, unless the content ends first. Returns the bytes read.
  std::size_t read(std::span<char> space);

 private:
  std::string name_;
  std::unique_ptr<Source> source_;
  bool is_compressed_;
};

}  // namespace sigmaq
