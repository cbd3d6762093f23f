#pragma once

#include <optional>

#include "common/jobs/executor.h"
#include "common/support/errors.h"
#include "common/support/parallel.h"
#include "common/support/progress.h"
#include "master/api/sigmaq/sigmaq.h"

namespace sigmaq::api {

// What one call of the interface runs on. It leaves the caller's OpenMP settings as it found them.
class Call {
 public:
  explicit Call(const Machines& machines);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  // Unless the caller named the threads, a small space gets one: more would only wait for each other, and
  // for the cores on which the host's own threads still spin.
  void expect_determinants(double count);

  const Resources& resources() const { return resources_; }
  Executor& executor();
  void log(std::string_view line) const;

 private:
  void poll();

  const Machines& machines_;
  int callers_threads_ = omp_get_max_threads();
  Resources resources_;
  Stopwatch since_poll_;
  LoopCheck check_{[this] { poll(); }};
  std::unique_ptr<Executor> executor_;
};

// The same message, with the command's options named as the interface names them.
std::string in_own_terms(std::string text);

template <class Body>
auto reporting_bad_input(const Body& body) {
  try {
    return body();
  } catch (const InputError& error) {
    throw BadInput(in_own_terms(error.what()));
  }
}

}  // namespace sigmaq::api
