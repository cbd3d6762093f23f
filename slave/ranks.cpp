#include "slave/ranks.h"

#include <mpi.h>
#include <sched.h>
#include <semaphore.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "common/support/progress.h"

namespace sigmaq {
namespace {

constexpr int kNoteTag = 1, kDataTag = 2;

bool is_set(const char* variable) { return std::getenv(variable) != nullptr; }

// Unless it is told how to bind, mpirun confines each rank to one core or socket and leaves the rest idle.
void undo_default_binding() {
  if (!is_set("OMPI_MCA_orte_bound_at_launch")) return;
  for (const char* choice : {"OMPI_MCA_hwloc_base_binding_policy", "OMPI_MCA_rmaps_base_mapping_policy",
                             "OMPI_MCA_hwloc_base_cpu_set", "OMPI_MCA_hwloc_base_cpu_list",
                             "OMPI_MCA_orte_rankfile", "OMPI_MCA_rmaps_rank_file_path"})
    if (is_set(choice)) return;
  cpu_set_t launcher;
  if (sched_getaffinity(getppid(), sizeof launcher, &launcher) == 0)
    sched_setaffinity(0, sizeof launcher, &launcher);
}

// MPI counts are ints.
template <class Byte>
void in_pieces(std::span<Byte> data, const auto& transfer) {
  constexpr std::size_t kPiece = std::size_t(1) << 30;
  for (std::size_t offset = 0; offset < data.size(); offset += kPiece)
    transfer(data.data() + offset, int(std::min(kPiece, data.size() - offset)));
}

void sleep_until_rung(sem_t* doorbell, double seconds) {
  constexpr long kBillion = 1'000'000'000;
  timespec deadline{};
  clock_gettime(CLOCK_MONOTONIC, &deadline);
  deadline.tv_nsec += long(seconds * kBillion);
  deadline.tv_sec += deadline.tv_nsec / kBillion;
  deadline.tv_nsec %= kBillion;
  sem_clockwait(doorbell, CLOCK_MONOTONIC, &deadline);
}

}  // namespace

struct Ranks::State {
  int rank = 0;
  int size = 1;
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Win window = MPI_WIN_NULL;
  std::map<int, sem_t*> doorbells;  // of the ranks on this node, in memory that they share
};

Ranks::Ranks() : state_(std::make_unique<State>()) {
  if (!is_set("OMPI_COMM_WORLD_SIZE") && !is_set("PMIX_RANK") && !is_set("PMI_RANK")) return;
  undo_default_binding();
  setenv("OMPI_MCA_mpi_yield_when_idle", "1", 0);
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &state_->rank);
  MPI_Comm_size(MPI_COMM_WORLD, &state_->size);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &state_->node);

  sem_t* doorbell = nullptr;
  MPI_Win_allocate_shared(sizeof(sem_t), 1, MPI_INFO_NULL, state_->node, &doorbell, &state_->window);
  sem_init(doorbell, 1, 0);
  int count = 0;
  MPI_Comm_size(state_->node, &count);
  std::vector<int> neighbours(count);
  MPI_Allgather(&state_->rank, 1, MPI_INT, neighbours.data(), 1, MPI_INT, state_->node);
  for (int index = 0; index < count; ++index) {
    MPI_Aint bytes = 0;
    int unit = 0;
    MPI_Win_shared_query(state_->window, index, &bytes, &unit, &state_->doorbells[neighbours[index]]);
  }
}

Ranks::~Ranks() {
  if (state_->node == MPI_COMM_NULL) return;
  MPI_Win_free(&state_->window);
  MPI_Comm_free(&state_->node);
  MPI_Finalize();
}

int Ranks::rank() const { return state_->rank; }
int Ranks::size() const { return state_->size; }

Resources Ranks::fair_resources() const {
  Resources resources = allowed_resources();
  if (size() == 1) return resources;
  cpu_set_t own{};
  sched_getaffinity(0, sizeof own, &own);
  std::vector<cpu_set_t> masks(state_->doorbells.size());
  MPI_Allgather(&own, sizeof own, MPI_BYTE, masks.data(), sizeof own, MPI_BYTE, state_->node);
  const int sharers = std::max(1, int(std::ranges::count_if(masks, [&](cpu_set_t mask) {
                                 CPU_AND(&mask, &mask, &own);
                                 return CPU_COUNT(&mask) > 0;
                               })));
  const bool limit_is_per_rank = is_set("OMP_NUM_THREADS") || is_set("SLURM_CPUS_PER_TASK");
  const int cores = (limit_is_per_rank ? CPU_COUNT(&own) : resources.threads) / sharers;
  return {std::clamp(cores, 1, resources.threads), resources.memory / masks.size()};
}

int Ranks::sum(int value) const {
  if (size() > 1) MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  return value;
}

void Ranks::tell(int rank, ByteView note) const {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Isend(note.data(), int(note.size()), MPI_BYTE, rank, kNoteTag, MPI_COMM_WORLD, &request);
  if (const auto doorbell = state_->doorbells.find(rank); doorbell != state_->doorbells.end())
    sem_post(doorbell->second);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// A rank on this node rings. For one on another node, naps stay a small part of the time already waited.
Bytes Ranks::hear(int rank) const {
  constexpr double kLongestNap = 0.02;
  const double nap_fraction = state_->doorbells.contains(rank) ? 1 : 0.02;
  MPI_Status status;
  int arrived = 0;
  for (const Stopwatch waited;;) {
    // A probe that finds nothing takes in what has come, and only the next one sees it.
    for (int probe = 0; probe < 3 && arrived == 0; ++probe)
      MPI_Iprobe(rank, kNoteTag, MPI_COMM_WORLD, &arrived, &status);
    if (arrived != 0) break;
    sleep_until_rung(state_->doorbells.at(state_->rank),
                     std::min(kLongestNap, (waited.seconds() + 1e-3) * nap_fraction));
  }
  int size = 0;
  MPI_Get_count(&status, MPI_BYTE, &size);
  Bytes note(size);
  MPI_Recv(note.data(), size, MPI_BYTE, rank, kNoteTag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return note;
}

void Ranks::broadcast_from_first(std::span<std::byte> data) const {
  in_pieces(data, [](std::byte* piece, int size) { MPI_Bcast(piece, size, MPI_BYTE, 0, MPI_COMM_WORLD); });
}

void Ranks::send(int rank, ByteView data) const {
  in_pieces(data, [&](const std::byte* piece, int size) {
    MPI_Send(piece, size, MPI_BYTE, rank, kDataTag, MPI_COMM_WORLD);
  });
}

void Ranks::receive(int rank, std::span<std::byte> data) const {
  in_pieces(data, [&](std::byte* piece, int size) {
    MPI_Recv(piece, size, MPI_BYTE, rank, kDataTag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  });
}

}  // namespace sigmaq
