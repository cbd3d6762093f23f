#include "master/api/call.h"

#include <cctype>

#include "common/support/large_vector.h"
#include "master/remote/remote_executor.h"

namespace sigmaq::api {
namespace {

// Reading the limits takes as long as a small solve does, and CASSCF makes hundreds of those a second.
Resources recently_allowed_resources() {
  thread_local Resources allowed = allowed_resources();
  thread_local Stopwatch age;
  if (age.seconds() > 1) allowed = allowed_resources(), age = {};
  return allowed;
}

}  // namespace

std::string_view version() { return SIGMAQ_VERSION; }

std::size_t parse_memory(std::string_view text) {
  return reporting_bad_input([&] { return parse_bytes(text); });
}

Call::Call(const Machines& machines) : machines_(machines), resources_(recently_allowed_resources()) {
  if (!machines.local_work && !machines.job_file) throw InputError("without local_work, job_file is needed");
  if (machines.threads < 0 || machines.threads > kMostThreads)
    throw InputError("threads is {}, but must be from 1 to {}", machines.threads, kMostThreads);
  resources_.threads =
      machines.threads != 0 ? machines.threads : std::min(resources_.threads, callers_threads_);
  if (machines.memory != 0) resources_.memory = machines.memory;
  omp_set_num_threads(resources_.threads);
}

Call::~Call() {
  executor_.reset();
  release_freed_memory();
  omp_set_num_threads(callers_threads_);
}

void Call::expect_determinants(double count) {
  constexpr double kWorthThreads = 20000;
  if (machines_.threads == 0 && count < kWorthThreads) omp_set_num_threads(resources_.threads = 1);
}

Executor& Call::executor() {
  if (executor_) return *executor_;
  const auto never_stops = [this] { return poll(), false; };
  executor_ =
      machines_.job_file
          ? make_remote_executor({*machines_.job_file, machines_.local_work, "library", never_stops, {}})
          : make_local_executor();
  return *executor_;
}

void Call::log(std::string_view line) const {
  if (machines_.log) machines_.log(in_own_terms(std::string(line)));
}

void Call::poll() {
  if (!machines_.poll || since_poll_.seconds() < 0.05) return;
  since_poll_ = {};
  machines_.poll();
}

std::string in_own_terms(std::string text) {
  for (std::size_t at = text.find("--"); at != std::string::npos; at = text.find("--", at + 1)) {
    if ((at != 0 && text[at - 1] != ' ') || std::islower(static_cast<unsigned char>(text[at + 2])) == 0)
      continue;
    text.erase(at, 2);
    for (; at < text.size() && text[at] != ' '; ++at)
      if (text[at] == '-') text[at] = '_';
  }
  return text;
}

}  // namespace sigmaq::api
