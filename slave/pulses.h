#pragma once

#include <mpi.h>

#include <atomic>
#include <optional>
#include <thread>

namespace sigmaq {

// A thread on each rank that tells rank 0 that its process still runs, however long it computes.
class Pulses {
 public:
  // Collective.
  explicit Pulses(MPI_Comm team);

  // On rank 0: a rank that has missed several pulses, and has not come back.
  std::optional<int> silent_rank() const;

 private:
  void beat(const std::stop_token& stop) const;
  void listen(const std::stop_token& stop, int ranks);

  MPI_Comm channel_ = MPI_COMM_NULL;
  std::atomic<int> silent_rank_ = 0;
  std::jthread thread_;  // last, so that it ends before the rest does
};

}  // namespace sigmaq
