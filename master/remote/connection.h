#pragma once

#include "common/net/session.h"
#include "common/support/stopwatch.h"
#include "master/remote/master_client.h"
#include "master/remote/remote_executor.h"

namespace sigmaq {

// The master's link to its task server, as rounds and steps share it. The client needs the session's lock.
struct Connection {
  explicit Connection(RemoteOptions given);

  // Shows the notes that wait. Throws if the job has failed, or the server was stopped.
  void check(Session::Lock& lock);
  // Tells the log once what the job has waited for since `waited` began, unless that is only a moment.
  void explain_wait(std::string reason, const Stopwatch& waited, std::string& shown);

  RemoteOptions options;
  std::unique_ptr<Worker> worker;  // of this process
  bool error_was_shown = false;
  std::optional<MasterClient> client;
  Session session;  // last, so that its thread ends before the rest does
};

}  // namespace sigmaq
