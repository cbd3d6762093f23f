#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "common/support/bytes.h"
#include "common/support/resources.h"

namespace sigmaq {

// The MPI processes of one slave group. Without a launcher it is one process, and MPI is never started.
class Ranks {
 public:
  Ranks();
  ~Ranks();

  int rank() const;
  int size() const;

  // These two are collective. The first is this rank's part of its node.
  Resources fair_resources() const;
  int sum(int value) const;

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
