#pragma once

#include <sys/types.h>

#include <filesystem>

#include "common/support/bytes.h"

namespace sigmaq {

// Writes beside `path` and renames on commit, so that a kill or a full disk leaves the old file whole.
// Failures are std::system_error naming the path. Without a commit nothing is left behind.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path, mode_t mode = 0666);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(ByteView bytes);
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
};

void write_atomically(const std::filesystem::path& path, ByteView bytes, mode_t mode = 0666);

}  // namespace sigmaq
