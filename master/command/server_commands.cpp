#include "master/command/server_commands.h"

#include <unistd.h>

#include <iostream>

#include "common/cli/program.h"
#include "common/cli/progress.h"
#include "common/net/process.h"
#include "common/net/repeater.h"
#include "common/net/uplink.h"
#include "common/support/errors.h"
#include "master/remote/status_report.h"

namespace sigmaq {
namespace {

// Repeats a question to the task server.
class Inquiry {
 public:
  Inquiry(const options::variables_map& given, Signal question)
      : uplink_(chosen_destination(given)), question_(question) {}

  // Waits for up to a tick.
  Mail poll() {
    constexpr Seconds kInterval = 1;
    if (uplink_.job_file() && repeater_.is_due(question_, now_, kInterval))
      uplink_.send({uplink_.id(), question_});
    wait_for_input(uplink_.sockets(), kTick);
    return uplink_.receive(now_ = clock_.now());
  }

  // Long enough for a server that was started at the same moment.
  void give_up_if_late() const {
    constexpr Seconds kPatience = 5;
    if (now_ < kPatience) return;
    if (!uplink_.job_file()) throw InputError("cannot find {}", uplink_.awaited());
    throw std::runtime_error("no answer from " + uplink_.awaited());
  }

  void note_waiting() { notes_.update(uplink_, now_, terminal_monitor()); }
  bool server_answers() const { return uplink_.awaited().empty(); }

 private:
  Uplink uplink_;
  Signal question_;
  Repeater<Signal> repeater_;
  AwakeClock clock_;
  Seconds now_ = 0;
  WaitingNotes notes_;
};

}  // namespace

int status_command(std::span<char* const> arguments) {
  options::options_description described("Options");
  add_destination_options(described);
  described.add_options()("json", "write one line of JSON")("watch", "write it again every second");
  const auto given = parse_options(arguments,
                                   "Usage: sigmaq status --job-file F [--json] [--watch]\n\n"
                                   "Shows a task server's jobs, slave groups and tunnels.",
                                   described);
  if (!given) return kExitSuccess;
  const bool json = given->count("json") != 0, watch = given->count("watch") != 0;
  const char* clear_screen = watch && !json && isatty(STDOUT_FILENO) != 0 ? "\033[H\033[2J" : "";
  Inquiry inquiry(*given, Signal::kGetStatus);
  while (true) {
    for (const Envelope& envelope : inquiry.poll()) {
      if (is_signal(envelope.message, Signal::kTerminate)) {
        if (watch) return kExitSuccess;
        throw std::runtime_error("the task server is stopping");
      }
      const auto* status = std::get_if<Status>(&envelope.message);
      if (status == nullptr) continue;
      std::cout << clear_screen << (json ? status_as_json(*status) : status_as_text(*status)) << std::flush;
      if (!std::cout) throw std::runtime_error("cannot write to standard output");
      if (!watch) return kExitSuccess;
    }
    watch ? inquiry.note_waiting() : inquiry.give_up_if_late();
  }
}

int stop_command(std::span<char* const> arguments) {
  options::options_description described("Options");
  add_destination_options(described);
  const auto given = parse_options(arguments,
                                   "Usage: sigmaq stop --job-file F\n\n"
                                   "Ends a task server with its tunnels, slaves and running jobs.",
                                   described);
  if (!given) return kExitSuccess;
  Inquiry inquiry(*given, Signal::kStop);
  const auto is_consent = [](const Envelope& envelope) {
    return is_signal(envelope.message, Signal::kTerminate);
  };
  // It consents only when an open-ended job has stored what its groups hold.
  while (std::ranges::none_of(inquiry.poll(), is_consent))
    if (!inquiry.server_answers()) inquiry.give_up_if_late();
  // The server is the last to go.
  while (inquiry.server_answers()) inquiry.poll();
  return kExitSuccess;
}

}  // namespace sigmaq
