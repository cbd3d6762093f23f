#include "slave/pulses.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <vector>

namespace sigmaq {
namespace {

constexpr std::chrono::milliseconds kPulse(500);
constexpr int kMostMissed = 4;

// Returns whether to go on.
bool rest(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, kPulse, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace

Pulses::Pulses(MPI_Comm team) {
  MPI_Comm_dup(team, &channel_);
  int rank = 0, ranks = 0;
  MPI_Comm_rank(channel_, &rank);
  MPI_Comm_size(channel_, &ranks);
  thread_ = std::jthread(
      [this, rank, ranks](const std::stop_token& stop) { rank == 0 ? listen(stop, ranks) : beat(stop); });
}

std::optional<int> Pulses::silent_rank() const {
  const int rank = silent_rank_;
  return rank == 0 ? std::nullopt : std::optional(rank);
}

// Only one pulse is on its way at a time, since rank 0 may be the one that is frozen.
void Pulses::beat(const std::stop_token& stop) const {
  MPI_Request request = MPI_REQUEST_NULL;
  while (rest(stop)) {
    int is_sent = 0;
    MPI_Test(&request, &is_sent, MPI_STATUS_IGNORE);
    if (is_sent != 0) MPI_Isend(nullptr, 0, MPI_BYTE, 0, 0, channel_, &request);
  }
  if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
}

// It counts its own turns and not the time, so that a group that was frozen whole blames no rank.
void Pulses::listen(const std::stop_token& stop, int ranks) {
  std::vector<int> missed(ranks);
  while (rest(stop)) {
    for (int rank = 1; rank < ranks; ++rank) ++missed[rank];
    // A probe that finds nothing takes in what has come, and only the next one sees it.
    for (int empty = 0; empty < 3;) {
      int has_come = 0;
      MPI_Status status;
      MPI_Iprobe(MPI_ANY_SOURCE, 0, channel_, &has_come, &status);
      empty = has_come != 0 ? 0 : empty + 1;
      if (has_come == 0) continue;
      MPI_Recv(nullptr, 0, MPI_BYTE, status.MPI_SOURCE, 0, channel_, MPI_STATUS_IGNORE);
      missed[status.MPI_SOURCE] = 0;
    }
    const auto worst = std::ranges::max_element(missed);
    silent_rank_ = *worst > kMostMissed ? int(worst - missed.begin()) : 0;
  }
}

}  // namespace sigmaq
