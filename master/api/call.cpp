#include "master/api/call.h"

namespace sigmaq::api {

std::string_view version() { return SIGMAQ_VERSION; }

std::size_t parse_memory(std::string_view text) {
  return reporting_bad_input([&] { return parse_bytes(text); });
}

Call::Call(const Machines& machines, const std::optional<std::filesystem::path>& scratch,
           Run::Purpose purpose)
    : machines_(machines),
      run_({.threads = machines.threads != 0 ? std::optional(machines.threads) : std::nullopt,
            .memory = machines.memory != 0 ? std::optional(machines.memory) : std::nullopt,
            .job_file = machines.job_file,
            .local_work = machines.local_work,
            .scratch = scratch,
            .device = machines.device},
           {.note =
                [&](const Notice& note) {
                  if (machines.log) machines.log(note.text());
                },
            .progress =
                [&](double, std::string_view text) {
                  if (machines.log) machines.log(text);
                },
            // The caller ends a call by throwing from its poll.
            .stop_requested =
                [this] {
                  poll();
                  return false;
                }},
           "library", purpose) {}

void Call::poll() {
  constexpr double kInterval = 0.05;
  if (!machines_.poll || since_poll_.seconds() < kInterval) return;
  since_poll_ = {};
  machines_.poll();
}

}  // namespace sigmaq::api
