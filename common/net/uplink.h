#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/net/process.h"
#include "common/protocol/job_file.h"
#include "common/protocol/messages.h"
#include "common/support/monitor.h"

namespace sigmaq {

// The connection towards the task server. It waits for the job file, follows changes to it while the server
// is silent, and reconnects for ever. Messages may be lost, but none is held up for long.
class Uplink {
 public:
  // Throws InputError when the job file is there but unusable.
  explicit Uplink(Destination destination);
  ~Uplink();

  PeerId id() const;
  const std::optional<JobFile>& job_file() const;
  std::vector<SocketHandle> sockets() const;
  // What it is waiting for, as in "the job file run.job". Empty while the server answers.
  std::string awaited() const;

  // Call this at least once a tick. Throws InputError when the other end has other keys or another version.
  Mail receive(Seconds now);
  void send(Envelope envelope);
  // Sends a Goodbye, and lets the destructor wait a moment for it to leave.
  void say_goodbye();

 private:
  class State;
  std::unique_ptr<State> state_;
};

// Notes when an uplink has waited for a while, and when the wait is over.
class WaitingNotes {
 public:
  void update(const Uplink& uplink, Seconds now, const Monitor& monitor);

 private:
  std::string awaited_;
  Seconds since_ = 0;
  bool noted_ = false;
};

}  // namespace sigmaq
