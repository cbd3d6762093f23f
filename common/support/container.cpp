#include "common/support/container.h"

#include <fmt/format.h>

#include <fstream>
#include <system_error>
#include <utility>

namespace sigmaq {

Bytes ContainerFormat::header() const {
  ByteWriter writer;
  writer.put_items(magic);
  writer.put(version);
  return writer.take();
}

std::uint32_t ContainerFormat::read_header(Decoder& file) const {
  std::string text;
  file.get_items(text, magic.size());
  const auto found = file.get<std::uint32_t>();
  if (text != magic || found == 0) throw std::runtime_error("it does not begin as it should");
  if (found > version) throw NewerFormat(found, version);
  return found;
}

ContainerWriter::ContainerWriter(const std::filesystem::path& path, const ContainerFormat& format)
    : file_(path) {
  ContainerWriter::append(format.header());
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

ContainerReader::ContainerReader(Source source, const ContainerFormat& format)
    : source_(std::move(source)), version_(format.read_header(*this)) {}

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
