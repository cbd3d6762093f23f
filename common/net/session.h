#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

#include "common/net/process.h"
#include "common/net/uplink.h"

namespace sigmaq {

// Runs a client's logic over an uplink on a thread that never computes, so that heartbeats go on during a
// task. The computing thread shares the logic under lock(), which every other member function needs.
class Session {
 public:
  // Called with the lock held, after each batch of mail and at least once a tick. Returns false to leave.
  using Step = std::function<bool(const Mail& in, Seconds now, Mail& out)>;
  using Lock = std::unique_lock<std::mutex>;

  // `monitor` is told what the session waits for, on the session's thread and with the lock held.
  Session(Destination destination, Monitor monitor);
  ~Session();

  PeerId id() const { return id_; }
  // `on_end` is called on the session's thread, with the lock held, once the peers have been told goodbye.
  void start(Step step, std::function<void(Lock&)> on_end = {});

  Lock lock() { return Lock(mutex_); }
  Seconds now() { return clock_.now(); }
  // Has the next step taken at once.
  void wake() const;
  // Returns after the next step, or after `timeout`.
  void wait(Lock& lock, Seconds timeout = kTick);

  bool has_ended() const { return ended_; }
  bool was_terminated() const { return terminated_; }  // by `sigmaq stop`
  const std::exception_ptr& error() const { return error_; }

 private:
  void run(const Step& step);

  std::optional<Uplink> uplink_;
  Monitor monitor_;
  PeerId id_;
  int doorbell_;
  std::mutex mutex_;
  std::condition_variable stepped_;
  AwakeClock clock_;
  bool closing_ = false;
  bool ended_ = false;
  bool terminated_ = false;
  std::exception_ptr error_;
  std::thread thread_;
};

}  // namespace sigmaq
