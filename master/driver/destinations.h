#pragma once

#include <filesystem>
#include <vector>

#include "common/support/notice.h"

namespace sigmaq {

// Neither need exist yet.
bool is_one_file(const std::filesystem::path& first, const std::filesystem::path& second);

// The files of one run. A result must replace neither an input nor another result. All throw InputError.
class Destinations {
 public:
  // Results that are claimed later must spare it.
  void add_input(const std::filesystem::path& path) { inputs_.push_back(path); }

  // "-" is standard output.
  void claim(Setting setting, const std::filesystem::path& path);

  // The same for a plain file, which must not be lost for want of a folder either.
  void claim_file(Setting setting, const std::filesystem::path& path);

 private:
  std::vector<std::filesystem::path> inputs_;
  std::vector<std::pair<Setting, std::filesystem::path>> results_;
};

}  // namespace sigmaq
