#pragma once

#include <functional>
#include <string_view>

#include "common/support/atomic_file.h"
#include "common/support/bytes.h"

// The container of stored files: a magic text, a 32-bit version, the fields of some records, and the hash of
// all that. Both sides work in a stream, so neither needs a second copy of the file in memory.
namespace sigmaq {

struct ContainerFormat {
  std::string_view magic;
  std::uint32_t version;  // the one that is written, and the latest that is read

  // The magic text and the version, with which a file begins. Reading returns the file's version.
  Bytes header() const;
  std::uint32_t read_header(Decoder& file) const;
};

// Failures are std::system_error. Until `commit`, any earlier file stands.
class ContainerWriter : public Encoder {
 public:
  ContainerWriter(const std::filesystem::path& path, const ContainerFormat& format);

  // Of all since the last one, or since `restart_hash`. `commit` writes the last.
  void put_hash();
  void restart_hash() { hasher_ = Hasher(); }
  void commit();

 private:
  void append(ByteView bytes) override;

  AtomicFile file_;
  Hasher hasher_;
  Bytes waiting_;
};

// The file is from a later release. Any other std::runtime_error of a reader means damage.
class NewerFormat : public std::runtime_error {
 public:
  NewerFormat(std::uint32_t found, std::uint32_t latest);
};

class ContainerReader : public Decoder {
 public:
  // Fills as much of its argument as the file still has, and returns how much that is.
  using Source = std::function<std::size_t(std::span<std::byte>)>;

  ContainerReader(Source source, const ContainerFormat& format);

  std::uint32_t version() const { return version_; }

  // Reads a hash, which must be that of all since the last one, or since `restart_hash`. Nothing that was
  // read can be trusted before that.
  void check_hash();
  void restart_hash() { hasher_ = Hasher(); }

  void read(std::span<std::byte> bytes) override;

 private:
  Source source_;
  Hasher hasher_;
  std::uint32_t version_;
};

// Throws std::system_error if the file cannot be opened.
ContainerReader::Source source_of(const std::filesystem::path& path);

}  // namespace sigmaq
