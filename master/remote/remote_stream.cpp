#include "master/remote/remote_stream.h"

namespace sigmaq {
namespace {

constexpr std::size_t kBytesAtOnce = std::size_t(16) << 20;

JobId id_of_contents(const JobSpec& job) {
  JobId id = hash_of(std::as_bytes(std::span(job.kind)))[0];
  for (const BlobRef& blob : job.blobs) id = derived_id(id, blob.hash[0]);
  return id | 1;
}

}  // namespace

RemoteStream::RemoteStream(const std::filesystem::path& job_file, const std::string& title, int local_threads)
    : local_threads_(local_threads),
      session_({job_file, std::nullopt}, {.note = [this](const Notice& note) { client_->add_note(note); }}) {
  client_.emplace(session_.id(), host_name(), title);
  session_.start([this](const Mail& in, Seconds now, Mail& out) {
    for (const Envelope& envelope : in) client_->receive(envelope, now, out);
    client_->advance(now, out);
    return true;
  });
}

void RemoteStream::open(JobDefinition job, Bytes start) {
  NamedJob named(std::move(job));
  named.spec.id = id_of_contents(named.spec);
  const BlobRef name = BlobRef::of(start);
  const Session::Lock lock = session_.lock();
  client_->start_job(named.spec, named.blobs, local_threads_);
  client_->set_stream_start(name, Buffer::adopt(std::move(start)));
  since_news_ = {};
  session_.wake();
}

void RemoteStream::set_start(Bytes start) {
  const BlobRef name = BlobRef::of(start);
  const Session::Lock lock = session_.lock();
  client_->set_stream_start(name, Buffer::adopt(std::move(start)));
}

void RemoteStream::set_progress(const std::string& progress, std::optional<double> seconds_left) {
  const Session::Lock lock = session_.lock();
  client_->set_progress(progress);
  client_->set_seconds_left(seconds_left);
}

void RemoteStream::receive(const std::function<bool(ByteView)>& take,
                           const std::function<void()>& make_safe) {
  Session::Lock lock = session_.lock();
  const std::vector<MasterClient::Arrival> arrivals = client_->arrivals();
  if (arrivals.empty()) return;
  lock.unlock();
  std::vector<bool> taken;
  for (std::size_t bytes = 0; taken.size() < arrivals.size() && bytes < kBytesAtOnce;) {
    const ByteView parcel = arrivals[taken.size()].data.view;
    bytes += parcel.size();
    taken.push_back(take(parcel));
  }
  make_safe();
  lock.lock();
  for (std::size_t index = 0; index < taken.size(); ++index) {
    const Delivery& delivery = arrivals[index].delivery;
    taken[index] ? client_->stored(delivery) : client_->distrust(delivery.group);
  }
  since_news_ = {};
  session_.wake();
}

void RemoteStream::close() {
  const Session::Lock lock = session_.lock();
  client_->close_stream();
  waited_ = 0;
  since_news_ = {};
  session_.wake();
}

bool RemoteStream::await_more() {
  Session::Lock lock = session_.lock();
  while (client_->arrivals().empty()) {
    // A group that has stopped answering is given up after one lease; one with a hung rank or a slow link
    // never is.
    if (session_.has_ended() || client_->is_drained(session_.now()) ||
        since_news_.seconds() > Tuning().lease + Tuning().patience || waited_ > 2 * Tuning().lease)
      return false;
    const Stopwatch watch;
    session_.wait(lock);
    waited_ += watch.seconds();
  }
  return true;
}

bool RemoteStream::is_asked_to_stop() {
  const Session::Lock lock = session_.lock();
  return session_.was_terminated() || client_->stream_news().stopping;
}

void RemoteStream::check(const Monitor& monitor) {
  constexpr Seconds kWorthANote = 0.5;
  Session::Lock lock = session_.lock();
  const auto notes = client_->take_notes();
  const std::string failure = client_->failure();
  const std::string reason = client_->reason_to_wait(session_.now());
  const std::exception_ptr error = session_.error();
  lock.unlock();  // a slow monitor must not hold up the heartbeats
  for (const std::string& note : notes) monitor.note(Notice::plain(note));
  if (!failure.empty()) throw std::runtime_error(failure);
  if (local_threads_ == 0 && !reason.empty() && reason != reason_shown_ &&
      since_news_.seconds() > kWorthANote) {
    reason_shown_ = reason;
    monitor.note(Notice::plain(reason));
  }
  if (!error || std::exchange(error_was_shown_, true)) return;
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& cause) {
    if (local_threads_ == 0) throw;
    monitor.note({"going on without slaves: {}", cause.what()});
  }
}

}  // namespace sigmaq
