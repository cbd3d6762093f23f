#include "common/support/container.h"

#include <fmt/core.h>

#include <fstream>
#include <system_error>
#include <utility>

namespace sigmaq {

ContainerWriter::ContainerWriter(const std::filesystem::path& path, const ContainerFormat& format)
    : file_(path) {
  ContainerWriter::append(std::as_bytes(std::span(format.magic)));
  ContainerWriter::append(std::as_bytes(std::span(&format.version, 1)));
}

void ContainerWriter::append(ByteView bytes) {
  constexpr std::size_t kWorthAWrite = 1 << 16;
  hasher_.add(bytes);
  if (waiting_.size() + bytes.size() < kWorthAWrite) {
    waiting_.insert(waiting_.end(), bytes.begin(), bytes.end());
    return;
  }
  file_.write(std::exchange(waiting_, {}));
  file_.write(bytes);
}

void ContainerWriter::put_hash() {
  put(hasher_.hash());
  restart_hash();
}

void ContainerWriter::commit() {
  put_hash();
  file_.write(waiting_);
  file_.commit();
}

NewerFormat::NewerFormat(std::uint32_t found, std::uint32_t latest)
    : std::runtime_error(
          fmt::format("has format version {}, and this sigmaq reads up to {}", found, latest)) {}

ContainerReader::ContainerReader(Source source, const ContainerFormat& format) : source_(std::move(source)) {
  std::string magic(format.magic.size(), 0);
  ContainerReader::read(std::as_writable_bytes(std::span(magic)));
  ContainerReader::read(std::as_writable_bytes(std::span(&version_, 1)));
  if (magic != format.magic || version_ == 0) throw std::runtime_error("it does not begin as it should");
  if (version_ > format.version) throw NewerFormat(version_, format.version);
}

void ContainerReader::check_hash() {
  const Hash expected = hasher_.hash();
  if (get<Hash>() != expected) throw std::runtime_error("a checksum does not match");
  restart_hash();
}

void ContainerReader::read(std::span<std::byte> bytes) {
  if (source_(bytes) != bytes.size()) throw std::runtime_error("it is truncated");
  hasher_.add(bytes);
}

ContainerReader::Source source_of(const std::filesystem::path& path) {
  auto file = std::make_shared<std::ifstream>(path, std::ios::binary);
  if (!*file) throw std::system_error(errno, std::generic_category(), "cannot read " + path.string());
  return [file](std::span<std::byte> bytes) {
    return std::size_t(file->read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes)).gcount());
  };
}

}  // namespace sigmaq
