#pragma once

#include <memory>
#include <vector>

#include "common/net/process.h"
#include "common/protocol/job_file.h"
#include "common/protocol/messages.h"
#include "common/support/monitor.h"

namespace sigmaq {

// The listening side of a task server or tunnel. It admits only the job file's client key, and learns from
// each message which connection leads to its peer.
class Hub {
 public:
  // Throws InputError when it cannot listen there. It notes the peers that it refuses.
  Hub(const Address& listen, const KeyPair& server, const std::string& client_key, Monitor monitor);
  ~Hub();

  // With the port that it got.
  const Address& address() const;
  std::vector<SocketHandle> sockets() const;
  std::uint64_t refused_messages() const;

  // The valid messages that have come, and a Goodbye for each peer whose connection send() found closed.
  Mail receive(Seconds now);
  // Drops the message when its peer is unknown, gone or not reading.
  void send(const Envelope& envelope);

  // Tells every peer to terminate and waits for them to go, but for at least `linger`, so that a peer that is
  // just reconnecting hears too.
  void dismiss_peers(Seconds linger);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace sigmaq
