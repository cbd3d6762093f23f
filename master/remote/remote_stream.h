#pragma once

#include "common/net/session.h"
#include "common/support/stopwatch.h"
#include "master/remote/master_client.h"

namespace sigmaq {

// The streams of a task server's slave groups, for one open-ended job. The job's id follows from its blobs,
// so groups go on under a master that is started again, and hand it what the last one did not store.
class RemoteStream {
 public:
  // It connects in the background. `local_threads` is 0 if this process computes nothing.
  RemoteStream(const std::filesystem::path& job_file, const std::string& title, int local_threads);

  // `start` is what a group opens its stream with.
  void open(JobDefinition job, Bytes start);
  void set_start(Bytes start);
  // For `sigmaq status`.
  void set_progress(const std::string& progress, std::optional<double> seconds_left);

  // Calls `take` on the parcels that have come, oldest first and only a few where many wait, then
  // `make_safe`, and only then lets the groups forget them. A parcel may have gone to an earlier master too.
  // A group whose parcel `take` refuses is not used again.
  void receive(const std::function<bool(ByteView)>& take, const std::function<void()>& make_safe);

  // Has the groups finish their streams.
  void close();
  // After close(), waits for a parcel to receive(). Returns false when no more will come in time.
  bool await_more();
  // By `sigmaq stop`.
  bool is_asked_to_stop();
  // Notes what the user should know. Throws if the job has failed and nobody is left to compute.
  void check(const Monitor& monitor);

 private:
  int local_threads_;
  bool error_was_shown_ = false;
  std::string reason_shown_;
  Stopwatch since_news_;
  Seconds waited_ = 0;  // for parcels, since the stream was closed
  std::optional<MasterClient> client_;
  Session session_;  // last, so that its thread ends before the rest does
};

}  // namespace sigmaq
