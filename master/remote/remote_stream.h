#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "common/jobs/executor.h"

namespace sigmaq {

// The streams of a task server's slave groups, for one open-ended job. The job's id follows from its blobs,
// so groups go on under a master that is started again, and hand it what the last one did not store.
class RemoteStream {
 public:
  // It connects in the background. `local_threads` is 0 if this process computes nothing.
  RemoteStream(const std::filesystem::path& job_file, const std::string& title, int local_threads);
  ~RemoteStream();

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
  // Shows what the user should know. Throws if the job has failed and nobody is left to compute.
  void check();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sigmaq
