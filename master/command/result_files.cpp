#include "master/command/result_files.h"

#include <cstdio>
#include <system_error>

#include "common/support/atomic_file.h"
#include "common/support/errors.h"

namespace sigmaq {

bool is_one_file(const std::filesystem::path& first, const std::filesystem::path& second) {
  std::error_code absent;
  const auto resolved = [&](const auto& path) { return weakly_canonical(absolute(path), absent); };
  return equivalent(first, second, absent) ||
         (!resolved(first).empty() && resolved(first) == resolved(second));
}

void check_result_files(std::span<const ResultFile> results, std::span<const std::filesystem::path> inputs) {
  for (const ResultFile& result : results) {
    if (!result.path) continue;
    for (const ResultFile* earlier = results.data(); earlier != &result; ++earlier)
      if (earlier->path && is_one_file(*earlier->path, *result.path))
        throw InputError("{} and {} name the same file", earlier->option, result.option);
    if (*result.path == "-") continue;
    for (const std::filesystem::path& input : inputs)
      if (is_one_file(input, *result.path))
        throw InputError("{} would replace the input {}", result.option, input.string());
    try {
      if (!is_fifo(*result.path)) AtomicFile trial(*result.path);
    } catch (const std::system_error& error) {
      throw InputError("{}", error.what());
    }
  }
}

void write_result(const std::filesystem::path& path, std::string_view text) {
  if (path != "-") return write_atomically(path, std::as_bytes(std::span(text)));
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

void check_standard_output() {
  if (std::ferror(stdout) != 0) throw std::runtime_error("cannot write to standard output");
}

}  // namespace sigmaq
