#pragma once

#include "common/support/parallel.h"
#include "master/api/sigmaq/sigmaq.h"
#include "master/driver/machines.h"

namespace sigmaq::api {

// What one call of the interface runs on.
class Call {
 public:
  explicit Call(const Machines& machines, const std::optional<std::filesystem::path>& scratch = {},
                Run::Purpose purpose = Run::Purpose::kComputing);

  Run& run() { return run_; }

 private:
  void poll();

  const Machines& machines_;
  Stopwatch since_poll_;
  LoopCheck check_{[this] { poll(); }};
  Run run_;
};

template <class Body>
auto reporting_bad_input(const Body& body) {
  try {
    return body();
  } catch (const InputError& error) {
    throw BadInput(error.what());
  } catch (const OverBudget& error) {
    throw BadInput(error.notice().text());
  }
}

}  // namespace sigmaq::api
