#include "master/remote/remote_stream.h"

#include <fmt/core.h>

#include "common/cli/progress.h"
#include "common/net/session.h"
#include "common/support/stopwatch.h"
#include "master/remote/master_client.h"

namespace sigmaq {
namespace {

constexpr std::size_t kBytesAtOnce = std::size_t(16) << 20;

JobId id_of_contents(const JobSpec& job) {
  JobId id = hash_of(std::as_bytes(std::span(job.kind)))[0];
  for (const BlobRef& blob : job.blobs) id = derived_id(id, blob.hash[0]);
  return id | 1;
}

}  // namespace

struct RemoteStream::State {
  State(const std::filesystem::path& job_file, int threads)
      : local_threads(threads),
        session({job_file, std::nullopt}, {.note = [this](const Notice& note) { client->add_note(note); }}) {}

  // A group that has stopped answering is given up after one lease; one with a hung rank or a slow link
  // never is.
  bool is_drained() {
    return session.has_ended() || client->is_drained(session.now()) ||
           since_news.seconds() > Tuning().lease + Tuning().patience || waited > 2 * Tuning().lease;
  }

  int local_threads;
  bool error_was_shown = false;
  std::string reason_shown;
  Stopwatch since_news;
  Seconds waited = 0;  // for parcels, since the stream was closed
  std::optional<MasterClient> client;
  Session session;  // last, so that its thread ends before the rest does
};

RemoteStream::RemoteStream(const std::filesystem::path& job_file, const std::string& title, int local_threads)
    : state_(std::make_unique<State>(job_file, local_threads)) {
  MasterClient& client = state_->client.emplace(state_->session.id(), host_name(), title);
  state_->session.start([&client](const Mail& in, Seconds now, Mail& out) {
    for (const Envelope& envelope : in) client.receive(envelope, now, out);
    client.advance(now, out);
    return true;
  });
}

RemoteStream::~RemoteStream() = default;

void RemoteStream::open(JobDefinition job, Bytes start) {
  NamedJob named(std::move(job));
  named.spec.id = id_of_contents(named.spec);
  const BlobRef name = BlobRef::of(start);
  const Session::Lock lock = state_->session.lock();
  state_->client->start_job(named.spec, named.blobs, state_->local_threads);
  state_->client->set_stream_start(name, Buffer::adopt(std::move(start)));
  state_->since_news = {};
  state_->session.wake();
}

void RemoteStream::set_start(Bytes start) {
  const BlobRef name = BlobRef::of(start);
  const Session::Lock lock = state_->session.lock();
  state_->client->set_stream_start(name, Buffer::adopt(std::move(start)));
}

void RemoteStream::set_progress(const std::string& progress, std::optional<double> seconds_left) {
  const Session::Lock lock = state_->session.lock();
  state_->client->set_progress(progress);
  state_->client->set_seconds_left(seconds_left);
}

void RemoteStream::receive(const std::function<bool(ByteView)>& take,
                           const std::function<void()>& make_safe) {
  Session::Lock lock = state_->session.lock();
  std::vector<MasterClient::Arrival> arrivals = state_->client->arrivals();
  if (arrivals.empty()) return;
  lock.unlock();
  std::size_t count = 0;
  for (std::size_t bytes = 0; count < arrivals.size() && bytes < kBytesAtOnce; ++count)
    bytes += arrivals[count].data.view.size();
  arrivals.resize(count);
  std::vector<bool> taken(arrivals.size());
  for (std::size_t index = 0; index < arrivals.size(); ++index)
    taken[index] = take(arrivals[index].data.view);
  make_safe();
  lock.lock();
  for (std::size_t index = 0; index < arrivals.size(); ++index) {
    const Delivery& delivery = arrivals[index].delivery;
    taken[index] ? state_->client->stored(delivery) : state_->client->distrust(delivery.group);
  }
  state_->since_news = {};
  state_->session.wake();
}

void RemoteStream::close() {
  const Session::Lock lock = state_->session.lock();
  state_->client->close_stream();
  state_->waited = 0;
  state_->since_news = {};
  state_->session.wake();
}

bool RemoteStream::await_more() {
  Session::Lock lock = state_->session.lock();
  while (state_->client->arrivals().empty()) {
    if (state_->is_drained()) return false;
    const Stopwatch watch;
    state_->session.wait(lock);
    state_->waited += watch.seconds();
  }
  return true;
}

bool RemoteStream::is_asked_to_stop() {
  const Session::Lock lock = state_->session.lock();
  return state_->session.was_terminated() || state_->client->stream_news().stopping;
}

void RemoteStream::check() {
  constexpr Seconds kWorthANote = 0.5;
  State& state = *state_;
  const Session::Lock lock = state.session.lock();
  for (const std::string& note : state.client->take_notes()) show_note(note);
  if (!state.client->failure().empty()) throw std::runtime_error(state.client->failure());
  if (std::string reason = state.client->reason_to_wait(state.session.now());
      state.local_threads == 0 && !reason.empty() && reason != state.reason_shown &&
      state.since_news.seconds() > kWorthANote)
    show_note(state.reason_shown = std::move(reason));
  if (!state.session.error() || state.error_was_shown) return;
  try {
    std::rethrow_exception(state.session.error());
  } catch (const std::exception& error) {
    if (state.local_threads == 0) throw;
    show_note(fmt::format("going on without slaves: {}", error.what()));
    state.error_was_shown = true;
  }
}

}  // namespace sigmaq
