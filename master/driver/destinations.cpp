#include "master/driver/destinations.h"

#include <system_error>

#include "common/support/atomic_file.h"
#include "common/support/errors.h"

namespace sigmaq {

bool is_one_file(const std::filesystem::path& first, const std::filesystem::path& second) {
  std::error_code absent;
  const auto resolved = [&](const std::filesystem::path& path) {
    return weakly_canonical(absolute(path), absent) / "";
  };
  return equivalent(first, second, absent) ||
         (!resolved(first).empty() && resolved(first) == resolved(second));
}

void Destinations::claim(Setting setting, const std::filesystem::path& path) {
  for (const std::filesystem::path& input : inputs_)
    if (path != "-" && is_one_file(input, path))
      throw InputError("{} would replace the input {}", setting, input.string());
  // The many files of one setting differ by their names.
  for (const auto& [earlier, taken] : results_)
    if (earlier.name != setting.name && is_one_file(taken, path))
      throw InputError("{} and {} name the same file", earlier, setting);
  results_.emplace_back(setting, path);
}

void Destinations::claim_file(Setting setting, const std::filesystem::path& path) {
  claim(setting, path);
  try {
    if (path != "-" && !is_fifo(path)) AtomicFile trial(path);
  } catch (const std::system_error& error) {
    throw InputError("{}", error.what());
  }
}

}  // namespace sigmaq
