#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/support/bytes.h"
#include "common/support/resources.h"

namespace sigmaq {

// The MPI processes of one slave group. Without a launcher it is one process, and MPI is never started.
// Construction, destruction, divide_node_by and form_team are collective.
class Ranks {
 public:
  Ranks();
  ~Ranks();

  int launched() const;
  // This rank's part of its node.
  Resources fair_resources() const;

  // This rank's place among those of its node, and their number.
  std::pair<int, int> place_on_node() const;
  // From here on, a node is only those of its ranks that name the same device.
  void divide_node_by(const std::string& device);

  // With `pool`, the first rank of each node takes over the cores and memory of the others there, so that the
  // node holds one copy of a job's data. Returns what this rank may use, or nothing if it is to sleep.
  std::optional<Resources> form_team(Resources own, bool pool);

  // From here on, ranks are those of the team.
  int computing_on_node() const;
  int rank() const;
  int size() const;
  const std::vector<Resources>& seats() const;  // of each
  int threads() const;                          // of all together

  // On rank 0: a rank that is frozen, or whose node is. Any thread may ask.
  std::optional<int> silent_rank() const;

  // A short note. MPI's own waits spin, so hear() is the one place to wait for long: it sleeps.
  void tell(int rank, ByteView note) const;
  Bytes hear(int rank) const;

  // Data of any size, between ranks that a note has woken.
  void broadcast_from_first(std::span<std::byte> data) const;
  void send(int rank, ByteView data) const;
  void receive(int rank, std::span<std::byte> data) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sigmaq
