#include "master/qmc/run_log.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <system_error>

#include "common/support/container.h"
#include "common/support/errors.h"

namespace sigmaq {
namespace {

constexpr ContainerFormat kRunFormat{"sigmaq qmc\r\n", 1};
constexpr std::size_t kMostFramePayload = std::size_t(1) << 20;
constexpr std::array kFrameMark{'\xf5', 'Q', 'M', 'C'};
constexpr std::size_t kUncheckedBytes = 12, kFrameHeadBytes = 20;

struct FrameHead {
  std::array<char, 4> mark = kFrameMark;
  std::uint64_t checksum = 0;  // of the rest, and of the payload
  FrameType type{};
  std::uint32_t size = 0;

  static auto fields(auto& m) { return std::tie(m.mark, m.checksum, m.type, m.size); }
};

Bytes frame_of(FrameType type, ByteView payload) {
  if (payload.size() > kMostFramePayload) throw std::length_error("a frame of a run is too long");
  Bytes frame = bytes_of_values(FrameHead{.type = type, .size = std::uint32_t(payload.size())});
  frame.insert(frame.end(), payload.begin(), payload.end());
  const std::uint64_t checksum = hash_of(ByteView(frame).subspan(kUncheckedBytes))[0];
  std::memcpy(&frame[kFrameMark.size()], &checksum, sizeof checksum);
  return frame;
}

// Reads forwards through a file as long as it was when opened, so that a writer's next frame is not seen
// torn.
class LogWindow {
 public:
  explicit LogWindow(const std::filesystem::path& path) : path_(path), file_(path, std::ios::binary) {
    std::error_code error;
    size_ = std::filesystem::file_size(path, error);
    if (error || !file_)
      throw InputError("cannot read {}: {}", path.string(), error ? error.message() : std::strerror(errno));
  }

  // Shorter where the file ends. It lasts until the next call, whose offset must not be smaller.
  ByteView at(std::uint64_t offset, std::size_t count) {
    if (offset + count > start_ + held_.size() && start_ + held_.size() < size_) {
      held_.resize(std::min<std::uint64_t>(size_ - offset, count + kMostFramePayload));
      file_.clear();
      start_ = offset;
      file_.seekg(std::streamoff(start_)).read(reinterpret_cast<char*>(held_.data()), std::ssize(held_));
      if (file_.bad()) throw std::runtime_error("cannot read " + path_.string());
      held_.resize(file_.gcount());
      if (file_.eof()) size_ = start_ + held_.size();
    }
    const ByteView rest = ByteView(held_).subspan(offset - start_);
    return rest.first(std::min(count, rest.size()));
  }

 private:
  std::filesystem::path path_;
  std::ifstream file_;
  std::uint64_t size_ = 0;
  std::uint64_t start_ = 0;
  Bytes held_;
};

std::optional<std::pair<FrameType, ByteView>> frame_at(LogWindow& window, std::uint64_t offset) {
  const auto [mark, checksum, type, size] = ByteReader(window.at(offset, kFrameHeadBytes)).get<FrameHead>();
  if (mark != kFrameMark || size > kMostFramePayload) return std::nullopt;
  const ByteView frame = window.at(offset, kFrameHeadBytes + size);
  if (frame.size() != kFrameHeadBytes + size || hash_of(frame.subspan(kUncheckedBytes))[0] != checksum)
    return std::nullopt;
  return std::pair(type, frame.subspan(kFrameHeadBytes));
}

}  // namespace

LogExtent read_log(const std::filesystem::path& path, const std::function<bool(FrameType, ByteView)>& visit) {
  LogWindow window(path);
  const Bytes expected = kRunFormat.header();
  const ByteView header = window.at(0, expected.size());
  // A kill may have cut it short.
  if (header.size() < expected.size() && std::equal(header.begin(), header.end(), expected.begin()))
    return {};
  try {
    ByteReader reader(header);
    kRunFormat.read_header(reader);
  } catch (const NewerFormat& newer) {
    throw InputError("{}: the QMC run {}", path.string(), newer.what());
  } catch (const std::runtime_error&) {
    throw InputError("{}: not a file of a QMC run", path.string());
  }
  LogExtent extent{expected.size(), 0};
  for (std::uint64_t offset = extent.sound; window.at(offset, kFrameHeadBytes).size() == kFrameHeadBytes;) {
    const auto frame = frame_at(window, offset);
    if (!frame) {
      ++offset;
      continue;
    }
    extent.damaged += offset - extent.sound;
    offset += kFrameHeadBytes + frame->second.size();
    extent.sound = offset;
    if (!visit(frame->first, frame->second)) break;
  }
  return extent;
}

Bytes log_of_one_frame(FrameType type, ByteView payload) {
  Bytes log = kRunFormat.header();
  std::ranges::copy(frame_of(type, payload), std::back_inserter(log));
  return log;
}

LogWriter::LogWriter(std::filesystem::path path)
    : path_(std::move(path)),
      descriptor_(open(path_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) throw InputError("cannot write {}: {}", path_.string(), std::strerror(errno));
  // Some cluster file systems have no locks, which is no reason to refuse.
  if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(descriptor_);
    throw InputError("{} is in use by another run: give this one its own {}, and merge them later",
                     path_.parent_path().string(), Setting{"run_dir"});
  }
}

LogWriter::~LogWriter() { close(descriptor_); }

void LogWriter::continue_at(std::uint64_t size) {
  if (ftruncate(descriptor_, off_t(size)) != 0) fail();
  size_ = size;
  if (size == 0) write_all(kRunFormat.header());
}

void LogWriter::append(FrameType type, ByteView payload) {
  // Some mounts keep locks within a node, or have none. Two runs would store the same random walks twice.
  if (const off_t end = lseek(descriptor_, 0, SEEK_END); end >= 0 && std::uint64_t(end) != size_)
    throw InputError("another run is writing to {}: give each its own {}, and merge them later",
                     path_.parent_path().string(), Setting{"run_dir"});
  write_all(frame_of(type, payload));
}

void LogWriter::sync() {
  if (fdatasync(descriptor_) != 0) fail();
}

void LogWriter::write_all(ByteView bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail();
    if (written < 0) continue;
    bytes = bytes.subspan(written);
    size_ += written;
  }
}

void LogWriter::fail() const {
  throw std::system_error(errno, std::generic_category(), "cannot write " + path_.string());
}

}  // namespace sigmaq
