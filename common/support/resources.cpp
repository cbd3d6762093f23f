#include "common/support/resources.h"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <vector>

#include "common/support/errors.h"

namespace sigmaq {
namespace {

std::optional<double> positive_variable(const char* name) {
  const char* text = std::getenv(name);
  const double value = text == nullptr ? 0 : std::strtod(text, nullptr);
  return value > 0 ? std::optional(value) : std::nullopt;
}

// A limit may stand on any ancestor of the process's cgroup, in either version of the hierarchy.
std::vector<std::filesystem::path> cgroup_folders() {
  std::vector<std::filesystem::path> folders;
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(memberships, id, ':') &&
                                          std::getline(memberships, controllers, ':') &&
                                          std::getline(memberships, path);) {
    folders.push_back(std::filesystem::path("/sys/fs/cgroup") / controllers);
    for (const auto& part : std::filesystem::path(path).relative_path())
      folders.push_back(folders.back() / part);
  }
  return folders;
}

// "max" and "-1" both mean no limit, and end the list.
std::vector<double> positive_numbers_in(const std::filesystem::path& path) {
  std::vector<double> numbers;
  std::ifstream file(path);
  for (double number = 0; file >> number && number > 0;) numbers.push_back(number);
  return numbers;
}

double allowed_address_space() {
  double allowed = HUGE_VAL;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA})
    if (rlimit limit{}; getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
      allowed = std::min(allowed, double(limit.rlim_cur));
  return allowed;
}

// What `ulimit -v` and `ulimit -d` leave. They count address space, of which each thread takes a stack and an
// arena of the heap before it holds any data.
double memory_under_ulimit(double threads) {
  constexpr double kForAThread = 72 << 20;
  constexpr double kOtherThreadsAndLibraries = 192 << 20;
  const double allowed = allowed_address_space();
  if (allowed == HUGE_VAL) return allowed;
  double mapped_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages;
  const double left = std::max(0.0, allowed - mapped_pages * double(sysconf(_SC_PAGE_SIZE)));
  // The heap can make do with fewer arenas.
  return std::max(left / 2, left - (threads - 1) * kForAThread - kOtherThreadsAndLibraries);
}

}  // namespace

void share_one_heap_under_ulimit() {
  if (allowed_address_space() == HUGE_VAL) return;
  mallopt(M_ARENA_MAX, 1);
  // Large blocks that were freed within the heap would keep address space that large vectors cannot use.
  constexpr int kLargestInHeap = 128 << 10;
  mallopt(M_MMAP_THRESHOLD, kLargestInHeap);
}

cpu_set_t cores_of_this_thread() {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  return cores;
}

Resources allowed_resources(const cpu_set_t& mask) {
  // The mask is empty on a machine with more cores than it can hold.
  double cores = CPU_COUNT(&mask) != 0 ? CPU_COUNT(&mask) : double(sysconf(_SC_NPROCESSORS_ONLN));
  double memory = double(sysconf(_SC_PHYS_PAGES)) * double(sysconf(_SC_PAGE_SIZE));
  for (const auto& folder : cgroup_folders()) {
    for (const char* name : {"memory.max", "memory.limit_in_bytes"})
      for (const double limit : positive_numbers_in(folder / name)) memory = std::min(memory, limit);
    std::vector<double> quota_and_period;
    for (const char* name : {"cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"})
      for (const double number : positive_numbers_in(folder / name)) quota_and_period.push_back(number);
    if (quota_and_period.size() == 2)
      cores = std::min(cores, std::ceil(quota_and_period[0] / quota_and_period[1]));
  }
  if (const auto granted = positive_variable("SLURM_CPUS_PER_TASK")) cores = std::min(cores, *granted);
  if (const auto mebibytes = positive_variable("SLURM_MEM_PER_NODE")) {
    memory = std::min(memory, *mebibytes * 0x1p20);
  } else if (const auto per_core = positive_variable("SLURM_MEM_PER_CPU")) {
    memory = std::min(memory, *per_core * positive_variable("SLURM_CPUS_ON_NODE").value_or(cores) * 0x1p20);
  }
  if (const auto asked = positive_variable("OMP_NUM_THREADS")) cores = std::min(cores, *asked);
  return {std::max(1, int(cores)), std::size_t(std::min(memory, memory_under_ulimit(cores)))};
}

std::size_t parse_bytes(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  std::string unit;
  for (const char letter : text.substr(end - text.data()))
    if (letter != ' ') unit.push_back(char(std::toupper(static_cast<unsigned char>(letter))));
  double bytes = unit.empty() || unit == "B" ? number : 0;
  double scale = 1;
  for (const std::string prefix : {"K", "M", "G", "T"}) {
    scale *= 1024;
    if (unit == prefix || unit == prefix + "B" || unit == prefix + "IB") bytes = number * scale;
  }
  if (error != std::errc() || !(bytes >= 1 && bytes < 0x1p62))
    throw InputError("'{}' is not an amount of memory: write it like 8G or 512M", text);
  return std::size_t(bytes);
}

std::string format_bytes(double bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  std::size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.3g} {}", bytes, kUnits[unit]);
}

}  // namespace sigmaq
