#include "master/remote/connection.h"

namespace sigmaq {

Connection::Connection(RemoteOptions given)
    : options(std::move(given)),
      session({.job_file = options.job_file},
              {.note = [this](const Notice& note) { client->add_note(note); }}) {
  client.emplace(session.id(), host_name(), options.title);
  session.start([this](const Mail& in, Seconds now, Mail& out) {
    for (const Envelope& envelope : in) client->receive(envelope, now, out);
    client->advance(now, out);
    return true;
  });
}

void Connection::check(Session::Lock& lock) {
  if (session.error() && options.local_work && !std::exchange(error_was_shown, true)) try {
      std::rethrow_exception(session.error());
    } catch (const std::exception& error) {
      client->add_note({"going on without slaves: {}", error.what()});
    }
  // The caller's log may be slow, and must not hold up the heartbeats.
  for (const std::string& note : client->take_notes()) {
    lock.unlock();
    options.monitor.note(Notice::plain(note));
    lock.lock();
  }
  if (session.was_terminated()) throw Stopped("stopped, with the task server, by sigmaq stop");
  if (!client->failure().empty()) throw std::runtime_error(client->failure());
  if (session.error() && !options.local_work) std::rethrow_exception(session.error());
}

void Connection::explain_wait(std::string reason, const Stopwatch& waited, std::string& shown) {
  constexpr Seconds kWorthANote = 0.5;
  if (reason.empty() || reason == shown || waited.seconds() < kWorthANote) return;
  client->add_note(Notice::plain(reason));
  shown = std::move(reason);
}

}  // namespace sigmaq
