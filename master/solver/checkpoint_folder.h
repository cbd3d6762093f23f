#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "common/support/container.h"

namespace sigmaq {

// A locked folder with a manifest, which is replaced as one. Its first field is the fingerprint of a problem.
class CheckpointFolder {
 public:
  // Creates the folder. Throws InputError.
  CheckpointFolder(std::filesystem::path folder, std::string_view manifest, const ContainerFormat& format);
  CheckpointFolder(const CheckpointFolder&) = delete;
  CheckpointFolder& operator=(const CheckpointFolder&) = delete;
  ~CheckpointFolder();

  const std::filesystem::path& path() const { return path_; }

  // Calls `decode` for the other fields, unless the folder is new. Throws InputError if the manifest is
  // damaged, or its fingerprint is not the one that `fingerprint` gives for its version.
  void load(const std::function<Hash(std::uint32_t)>& fingerprint,
            const std::function<void(ContainerReader&)>& decode);

  // Runs `read`, and reports a std::runtime_error from it as damage, by an InputError.
  void blaming_damage(const std::function<void()>& read) const;

  // Throws std::system_error if it cannot write, and Stopped if another run has loaded the folder since. The
  // manifest saved before then still stands.
  void save(const Hash& fingerprint, const std::function<void(Encoder&)>& encode) const;

  // Also removes what a killed save left.
  void remove_files(const std::function<bool(const std::string& name)>& is_stale) const;

 private:
  void claim();
  bool is_taken_over() const;

  std::filesystem::path path_;
  std::string_view manifest_;
  ContainerFormat format_;
  int lock_ = -1;
  std::string claim_;  // what this run wrote in the lock file
};

}  // namespace sigmaq
