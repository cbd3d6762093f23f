#include "common/formats/trexio_probe.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <optional>
#include <string>

// The program of trexio_probe_main.cpp travels inside whatever reads TREXIO, so that no installation, copy or
// Python package can lack it.
asm(".pushsection .rodata\n"
    "sigmaq_probe_begin: .incbin \"" SIGMAQ_TREXIO_PROBE
    "\"\n"
    "sigmaq_probe_end:\n"
    ".popsection");
extern "C" __attribute__((visibility("hidden"))) const char sigmaq_probe_begin[], sigmaq_probe_end[];

namespace sigmaq {
namespace {

std::optional<pid_t> start_probe(std::string path) {
  std::string name = "sigmaq-trexio-probe";
  const int program = memfd_create(name.c_str(), MFD_CLOEXEC);
  if (program < 0) return std::nullopt;
  const ssize_t size = sigmaq_probe_end - sigmaq_probe_begin;
  const std::array<char*, 3> arguments{name.data(), path.data(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, program, STDIN_FILENO);
#if __GLIBC_PREREQ(2, 34)
  // HDF5 leaves its files open across exec, and the probe would keep other threads' files locked.
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
#endif
  pid_t child = 0;
  const bool has_started =
      write(program, sigmaq_probe_begin, size) == size &&
      posix_spawn(&child, "/proc/self/fd/0", &actions, nullptr, arguments.data(), environ) == 0;
  posix_spawn_file_actions_destroy(&actions);
  close(program);
  return has_started ? std::optional(child) : std::nullopt;
}

}  // namespace

bool crashes_trexio_probe(const std::filesystem::path& path) {
  const std::optional<pid_t> child = start_probe(path);
  if (!child) return false;
  int status = 0;
  while (waitpid(*child, &status, 0) < 0 && errno == EINTR) {
  }
  constexpr int kLoaderFailed = 127;
  if (WIFEXITED(status)) return WEXITSTATUS(status) != 0 && WEXITSTATUS(status) != kLoaderFailed;
  return WTERMSIG(status) != SIGINT && WTERMSIG(status) != SIGTERM;  // those stop the whole job
}

}  // namespace sigmaq
