#include "slave/ranks.h"

#include <mpi.h>
#include <sched.h>
#include <semaphore.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <thread>
#include <utility>

#include "common/support/cores.h"
#include "common/support/stopwatch.h"
#include "slave/pulses.h"

namespace sigmaq {
namespace {

constexpr int kNoteTag = 1, kDataTag = 2;

bool is_set(const char* variable) { return std::getenv(variable) != nullptr; }

// Fails where a cgroup confines each rank, or OpenMP has pinned this rank's threads to fewer cores.
bool take_over(const std::vector<cpu_set_t>& others) {
  const cpu_set_t before = cores_of_openmp();
  cpu_set_t all = before;
  for (const cpu_set_t& cores : others) CPU_OR(&all, &all, &cores);
  if (omp_get_num_places() != 0) return CPU_EQUAL(&all, &before);
  sched_setaffinity(0, sizeof all, &all);
  if (const cpu_set_t granted = cores_of_this_thread(); CPU_EQUAL(&granted, &all)) return true;
  sched_setaffinity(0, sizeof before, &before);
  return false;
}

template <class T>
std::vector<T> gathered(const T& own, MPI_Comm ranks) {
  int count = 0;
  MPI_Comm_size(ranks, &count);
  std::vector<T> all(count);
  MPI_Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, ranks);
  return all;
}

// MPI counts are ints.
template <class Byte>
void in_pieces(std::span<Byte> data, const auto& transfer) {
  constexpr std::size_t kPiece = std::size_t(1) << 30;
  for (std::size_t offset = 0; offset < data.size(); offset += kPiece)
    transfer(data.subspan(offset, std::min(kPiece, data.size() - offset)));
}

void sleep_until_rung(sem_t* doorbell, double seconds) {
  constexpr long kBillion = 1'000'000'000;
  timespec deadline{};
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_nsec += long(seconds * kBillion);
  deadline.tv_sec += deadline.tv_nsec / kBillion;
  deadline.tv_nsec %= kBillion;
  sem_timedwait(doorbell, &deadline);  // glibc 2.28 has none with a steady clock
}

// `srun --mpi=none` starts processes that know nothing of each other. Slurm lists those of this node.
std::pair<int, int> place_of_a_slurm_task() {
  const char* const listed = std::getenv("SLURM_GTIDS");
  const char* const place = std::getenv("SLURM_LOCALID");
  const int tasks = listed == nullptr ? 1 : 1 + int(std::ranges::count(std::string_view(listed), ','));
  return {place == nullptr ? 0 : std::clamp(int(std::strtol(place, nullptr, 10)), 0, tasks - 1), tasks};
}

Resources part_of_a_slurm_task(Resources node) {
  const char* const cores = std::getenv("SLURM_CPUS_ON_NODE");
  const int tasks = place_of_a_slurm_task().second;
  if (tasks == 1 || cores == nullptr) return node;
  return {std::clamp(int(std::strtol(cores, nullptr, 10)) / tasks, 1, node.threads), node.memory / tasks};
}

}  // namespace

struct Ranks::State {
  int launched = 1;
  int computing_on_node = 1;
  int rank = 0;
  std::vector<Resources> seats;
  bool allows_threads = false;
  std::optional<Pulses> pulses;
  std::vector<cpu_set_t> cores_on_node;  // of each rank there
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm team = MPI_COMM_NULL;
  MPI_Win window = MPI_WIN_NULL;
  std::map<int, sem_t*> doorbells;  // of the team's ranks on this node, in memory that they share

  void ring(int other) const {
    if (const auto doorbell = doorbells.find(other); doorbell != doorbells.end()) sem_post(doorbell->second);
  }

  // MPI's own waits spin, and would take the core from the rank that is waited for. That one rings when it
  // has done its part, and a transfer in many fragments is kept going by naps that start short.
  void finish(std::span<MPI_Request> requests) const {
    constexpr double kShortestNap = 5e-5, kLongestNap = 1e-3, kShareOfWait = 0.2;
    for (const Stopwatch waited;;) {
      int is_done = 0;
      for (int test = 0; test < 3 && is_done == 0; ++test)
        MPI_Testall(int(requests.size()), requests.data(), &is_done, MPI_STATUSES_IGNORE);
      if (is_done != 0) return;
      sleep_until_rung(doorbells.at(rank),
                       std::clamp(kShareOfWait * waited.seconds(), kShortestNap, kLongestNap));
    }
  }

  void send(ByteView data, int first, int last, int tag) const {
    std::vector<MPI_Request> requests(last - first);
    for (int other = first; other < last; ++other) {
      MPI_Isend(data.data(), int(data.size()), MPI_BYTE, other, tag, team, &requests[other - first]);
      ring(other);
    }
    finish(requests);
  }

  void receive(std::span<std::byte> data, int other, int tag) const {
    // The sender of less has not waited.
    constexpr std::size_t kSentAtOnce = 2048;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(data.data(), int(data.size()), MPI_BYTE, other, tag, team, &request);
    finish({&request, 1});
    if (data.size() > kSentAtOnce) ring(other);
  }
};

Ranks::Ranks() : state_(std::make_unique<State>()) {
  if (!is_set("OMPI_COMM_WORLD_SIZE") && !is_set("PMIX_RANK") && !is_set("PMI_RANK")) return;
  setenv("OMPI_MCA_mpi_yield_when_idle", "1", 0);
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
  state_->allows_threads = provided == MPI_THREAD_MULTIPLE;
  MPI_Comm_size(MPI_COMM_WORLD, &state_->launched);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &state_->node);
  state_->cores_on_node = gathered(cores_of_openmp(), state_->node);
}

Ranks::~Ranks() {
  if (state_->node == MPI_COMM_NULL) return;
  state_->pulses.reset();
  // The ranks that sleep spend the group's whole life here.
  MPI_Request everyone = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &everyone);
  for (int done = 0; done == 0; MPI_Test(&everyone, &done, MPI_STATUS_IGNORE))
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  if (state_->window != MPI_WIN_NULL) MPI_Win_free(&state_->window);
  MPI_Finalize();
}

int Ranks::launched() const { return state_->launched; }
int Ranks::rank() const { return state_->rank; }
int Ranks::size() const { return int(state_->seats.size()); }
int Ranks::computing_on_node() const { return state_->computing_on_node; }
const std::vector<Resources>& Ranks::seats() const { return state_->seats; }

int Ranks::threads() const {
  int sum = 0;
  for (const Resources& seat : seats()) sum += seat.threads;
  return sum;
}

std::optional<int> Ranks::silent_rank() const {
  return state_->pulses ? state_->pulses->silent_rank() : std::nullopt;
}

Resources Ranks::fair_resources() const {
  const cpu_set_t own = cores_of_openmp();
  Resources resources = allowed_resources(own);
  if (launched() == 1) return part_of_a_slurm_task(resources);
  const auto shares_a_core = [&](cpu_set_t other) {
    CPU_AND(&other, &other, &own);
    return CPU_COUNT(&other) > 0;
  };
  const int sharers = std::max(1, int(std::ranges::count_if(state_->cores_on_node, shares_a_core)));
  const bool limit_is_per_rank = is_set("OMP_NUM_THREADS") || is_set("SLURM_CPUS_PER_TASK");
  const int cores = (limit_is_per_rank ? CPU_COUNT(&own) : resources.threads) / sharers;
  return {std::clamp(cores, 1, resources.threads), resources.memory / state_->cores_on_node.size()};
}

std::pair<int, int> Ranks::place_on_node() const {
  if (launched() == 1) return place_of_a_slurm_task();
  int place = 0;
  MPI_Comm_rank(state_->node, &place);
  return {place, int(state_->cores_on_node.size())};
}

void Ranks::divide_node_by(const std::string& device) {
  if (launched() == 1) return;
  const Hash own = hash_of(std::as_bytes(std::span(device)));
  const std::vector<Hash> all = gathered(own, state_->node);
  MPI_Comm whole = state_->node;
  MPI_Comm_split(whole, int(std::ranges::find(all, own) - all.begin()), 0, &state_->node);
  MPI_Comm_free(&whole);
  state_->cores_on_node = gathered(cores_of_openmp(), state_->node);
}

std::optional<Resources> Ranks::form_team(Resources own, bool pool) {
  state_->seats = {own};
  if (launched() == 1) return own;
  int place = 0;
  MPI_Comm_rank(state_->node, &place);
  int pooled = int(pool && place == 0 && take_over(state_->cores_on_node));
  MPI_Bcast(&pooled, 1, MPI_INT, 0, state_->node);
  if (pooled != 0)
    for (const Resources& part : gathered(std::exchange(own, {0, 0}), state_->node))
      own = {own.threads + part.threads, own.memory + part.memory};

  state_->computing_on_node = pooled != 0 ? 1 : int(state_->cores_on_node.size());
  const bool computes = pooled == 0 || place == 0;
  MPI_Comm_split(MPI_COMM_WORLD, computes ? 0 : MPI_UNDEFINED, 0, &state_->team);
  if (!computes) return std::nullopt;
  MPI_Comm_rank(state_->team, &state_->rank);
  state_->seats = gathered(own, state_->team);
  if (size() > 1 && state_->allows_threads) state_->pulses.emplace(state_->team);

  MPI_Comm near = MPI_COMM_NULL;
  MPI_Comm_split_type(state_->team, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &near);
  sem_t* doorbell = nullptr;
  MPI_Win_allocate_shared(sizeof(sem_t), 1, MPI_INFO_NULL, near, &doorbell, &state_->window);
  sem_init(doorbell, 1, 0);
  int index = 0;
  for (const int neighbour : gathered(state_->rank, near)) {
    MPI_Aint bytes = 0;
    int unit = 0;
    MPI_Win_shared_query(state_->window, index++, &bytes, &unit, &state_->doorbells[neighbour]);
  }
  return own;
}

void Ranks::tell(int rank, ByteView note) const { state_->send(note, rank, rank + 1, kNoteTag); }

// A rank on this node rings. For one on another node, naps stay a small part of the time already waited.
Bytes Ranks::hear(int rank) const {
  constexpr double kLongestNap = 0.02;
  const double nap_fraction = state_->doorbells.contains(rank) ? 1 : 0.02;
  MPI_Status status;
  int arrived = 0;
  for (const Stopwatch waited;;) {
    // A probe that finds nothing takes in what has come, and only the next one sees it.
    for (int probe = 0; probe < 3 && arrived == 0; ++probe)
      MPI_Iprobe(rank, kNoteTag, state_->team, &arrived, &status);
    if (arrived != 0) break;
    sleep_until_rung(state_->doorbells.at(state_->rank),
                     std::min(kLongestNap, (waited.seconds() + 1e-3) * nap_fraction));
  }
  int size = 0;
  MPI_Get_count(&status, MPI_BYTE, &size);
  Bytes note(size);
  state_->receive(note, rank, kNoteTag);
  return note;
}

// Within one node, each rank copies straight from the first.
void Ranks::broadcast_from_first(std::span<std::byte> data) const {
  in_pieces(data, [&](std::span<std::byte> piece) {
    if (std::ssize(state_->doorbells) < size())
      MPI_Bcast(piece.data(), int(piece.size()), MPI_BYTE, 0, state_->team);
    else if (rank() == 0)
      state_->send(piece, 1, size(), kDataTag);
    else
      state_->receive(piece, 0, kDataTag);
  });
}

void Ranks::send(int rank, ByteView data) const {
  in_pieces(data, [&](ByteView piece) {
    if (state_->doorbells.contains(rank)) return state_->send(piece, rank, rank + 1, kDataTag);
    MPI_Send(piece.data(), int(piece.size()), MPI_BYTE, rank, kDataTag, state_->team);
  });
}

void Ranks::receive(int rank, std::span<std::byte> data) const {
  in_pieces(data, [&](std::span<std::byte> piece) {
    if (state_->doorbells.contains(rank)) return state_->receive(piece, rank, kDataTag);
    MPI_Recv(piece.data(), int(piece.size()), MPI_BYTE, rank, kDataTag, state_->team, MPI_STATUS_IGNORE);
  });
}

}  // namespace sigmaq
