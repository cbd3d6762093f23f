#include "master/command/result_files.h"

#include <csignal>
#include <cstdio>

#include "common/cli/program.h"
#include "common/support/atomic_file.h"

namespace sigmaq {

void write_result(const std::filesystem::path& path, std::string_view text) {
  if (path != "-") return write_atomically(path, std::as_bytes(std::span(text)));
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
  if (std::ferror(stdout) != 0) throw std::runtime_error("cannot write to standard output");
}

void write_each(const std::vector<std::function<void()>>& writers) {
  // A closed pipe must be an error like any other.
  std::signal(SIGPIPE, SIG_IGN);
  std::exception_ptr failure;
  for (const auto& write : writers) {
    try {
      write();
    } catch (const std::exception&) {
      if (failure) run_program("sigmaq", [&]() -> int { std::rethrow_exception(failure); });
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace sigmaq
