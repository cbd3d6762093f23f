#pragma once

#include <filesystem>
#include <optional>

#include "common/support/bytes.h"

namespace sigmaq {

// Where vectors go when memory is short; empty to keep them in memory.
using ScratchFolder = std::optional<std::filesystem::path>;

// A file that has no name, and so vanishes with the process. Threads may read or write different parts at
// once. Failures are std::system_error.
class ScratchFile {
 public:
  // `contents` is what a message calls them.
  ScratchFile(const ScratchFolder& folder, std::string_view contents);
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  void read(std::uint64_t offset, std::span<std::byte> bytes) const;
  void write(std::uint64_t offset, ByteView bytes) const;

 private:
  template <class Call, class Span>
  void transfer(Call call, std::uint64_t offset, Span bytes) const;
  [[noreturn]] void fail() const;

  std::string failure_;
  int descriptor_ = -1;
};

}  // namespace sigmaq
