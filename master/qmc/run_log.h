#pragma once

#include <filesystem>
#include <functional>

#include "common/support/bytes.h"

// A file of checksummed frames, which grows only at its end. See docs/reference/byte-layouts.md.
namespace sigmaq {

enum class FrameType : std::uint32_t { kSession = 1, kBlocks = 2, kWalkers = 3 };

struct LogExtent {
  std::uint64_t sound = 0;    // where the last whole frame ends
  std::uint64_t damaged = 0;  // bytes before that which belong to no frame
};

// Visits the whole frames until `visit` returns false. A writer may be at work. Throws InputError for a file
// that is no such log, or one of another version.
LogExtent read_log(const std::filesystem::path& path, const std::function<bool(FrameType, ByteView)>& visit);

Bytes log_of_one_frame(FrameType type, ByteView payload);

// The one writer of a log. Failures to write are std::system_error, and leave every earlier frame whole.
class LogWriter {
 public:
  // Makes the file if need be. Throws InputError if it cannot, or another writer has it.
  explicit LogWriter(std::filesystem::path path);
  LogWriter(const LogWriter&) = delete;
  LogWriter& operator=(const LogWriter&) = delete;
  ~LogWriter();

  // Call once, with the sound extent: it cuts off the frame that a kill or a full disk left unfinished.
  void continue_at(std::uint64_t size);
  void append(FrameType type, ByteView payload);
  // Returns when the frames would survive a power cut.
  void sync();

 private:
  void write_all(ByteView bytes);
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  int descriptor_;
  std::uint64_t size_ = 0;  // as this writer has left the file
};

}  // namespace sigmaq
