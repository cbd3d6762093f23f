#pragma once

#include <filesystem>
#include <fstream>
#include <functional>
#include <string>
#include <string_view>

#include "common/support/bytes.h"

namespace sigmaq {

// A locked folder with a manifest: a header, a body and a checksum, which are replaced as one.
class CheckpointFolder {
 public:
  struct Format {
    std::string_view file;
    std::string_view magic;  // 12 characters
    std::uint32_t version;
  };

  // Creates the folder. `problem` tells one run from another. Throws InputError.
  CheckpointFolder(std::filesystem::path folder, const Format& format, const Hash& problem);
  CheckpointFolder(const CheckpointFolder&) = delete;
  CheckpointFolder& operator=(const CheckpointFolder&) = delete;
  ~CheckpointFolder();

  const std::filesystem::path& path() const { return path_; }

  // Calls `decode` with the body, unless the folder is new. Throws InputError if the manifest is of another
  // problem or damaged, which `decode` reports by std::runtime_error.
  void load(const std::function<void(ByteView)>& decode) const;

  ByteWriter begin_manifest() const;
  // Throws std::system_error if it cannot write; the manifest saved before then still stands.
  void save(ByteWriter manifest) const;

  // Also removes what a killed save left.
  void remove_files(const std::function<bool(const std::string& name)>& is_stale) const;

 private:
  std::filesystem::path path_;
  Format format_;
  Hash problem_;
  int lock_ = -1;
};

template <class Array>
Array read_whole(const std::filesystem::path& path) {
  Array contents(std::filesystem::file_size(path) / sizeof(typename Array::value_type));
  const auto bytes = std::as_writable_bytes(std::span(contents));
  if (!std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes)))
    throw std::runtime_error("cannot read " + path.filename().string());
  return contents;
}

}  // namespace sigmaq
