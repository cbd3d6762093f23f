// Unless it is told how to bind, Open MPI confines each rank to one core or socket and leaves the rest idle.

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <fstream>
#include <string>

namespace {

// `word` is an option of mpirun, its value, or a setting in the environment.
bool chooses_a_binding(std::string word) {
  constexpr std::array kSigns = {"bind-to",  "binding_policy", "cpu-set",   "cpu_set",
                                 "cpu-list", "cpu_list",       "cpus-per-", "cpus_per_",
                                 "rankfile", "rank_file",      ":pe=",      "pe-list"};
  std::ranges::transform(word, word.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return std::ranges::any_of(kSigns, [&](const char* sign) { return word.find(sign) != std::string::npos; });
}

bool environment_chooses_a_binding() {
  for (char** entry = environ; *entry != nullptr; ++entry)
    if (const std::string setting = *entry;
        (setting.starts_with("OMPI_MCA_") || setting.starts_with("PRTE_MCA_")) && chooses_a_binding(setting))
      return true;
  return false;
}

// Open MPI 5 leaves no trace of its options in the environment. Its first node has them in the parent's
// command. On the others the parent is a daemon, and a binding that leaves no core idle is kept.
bool launcher_chose_a_binding(const cpu_set_t& of_launcher) {
  std::ifstream command("/proc/" + std::to_string(getppid()) + "/cmdline");
  std::string word;
  if (std::getline(command, word, '\0') && word.ends_with("prted")) {
    const char* const ranks = std::getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
    cpu_set_t own;
    return ranks != nullptr && sched_getaffinity(0, sizeof own, &own) == 0 &&
           std::strtol(ranks, nullptr, 10) * CPU_COUNT(&own) >= CPU_COUNT(&of_launcher);
  }
  while (std::getline(command, word, '\0'))
    if (chooses_a_binding(word)) return true;
  return false;
}

bool ranks_compute_separately() {
  std::ifstream command("/proc/self/cmdline");
  for (std::string word; std::getline(command, word, '\0');)
    if (word == "--separate-ranks") return true;
  return false;
}

bool has_default_binding(const cpu_set_t& of_launcher) {
  const bool is_open_mpi_5 = std::getenv("PRTE_LAUNCHED") != nullptr;
  if (!is_open_mpi_5 && std::getenv("OMPI_MCA_orte_bound_at_launch") == nullptr) return false;
  return !environment_chooses_a_binding() && !(is_open_mpi_5 && launcher_chose_a_binding(of_launcher));
}

// OpenMP's run-time makes its places from the mask that it finds before main.
[[gnu::constructor(101)]] void undo_default_binding() {
  cpu_set_t of_launcher;
  if (sched_getaffinity(getppid(), sizeof of_launcher, &of_launcher) != 0) return;
  if (has_default_binding(of_launcher)) sched_setaffinity(0, sizeof of_launcher, &of_launcher);
  // With the same places, every rank would pin its threads to the first of them.
  cpu_set_t own;
  if (ranks_compute_separately() && sched_getaffinity(0, sizeof own, &own) == 0 &&
      CPU_EQUAL(&own, &of_launcher))
    for (const char* const binding : {"OMP_PROC_BIND", "OMP_PLACES"}) unsetenv(binding);
}

}  // namespace
