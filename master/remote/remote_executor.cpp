#include "master/remote/remote_executor.h"

#include "common/net/session.h"
#include "common/support/errors.h"
#include "common/support/stopwatch.h"
#include "master/remote/master_client.h"

namespace sigmaq {
namespace {

std::span<std::byte> bytes_of(UnitRange units, const Round& round, std::span<std::byte> result) {
  const std::uint64_t first = round.result_offsets[units.first];
  return result.subspan(first, round.result_offsets[units.last] - first);
}

class RemoteExecutor : public Executor {
 public:
  explicit RemoteExecutor(RemoteOptions options)
      : options_(std::move(options)),
        session_({.job_file = options_.job_file},
                 {.note = [this](const Notice& note) { client_->add_note(note); }}) {
    client_.emplace(session_.id(), host_name(), options_.title);
    session_.start([this](const Mail& in, Seconds now, Mail& out) {
      for (const Envelope& envelope : in) client_->receive(envelope, now, out);
      client_->advance(now, out);
      return true;
    });
  }

  void drop_worker() override { worker_.reset(); }

  void start_job(JobDefinition job, const Resources& local, const WorkerFactory& factory) override {
    worker_.reset();
    NamedJob named(std::move(job));
    named.spec.id = random_id();
    std::vector<ByteView> views(named.blobs.size());
    std::ranges::transform(named.blobs, views.begin(), &Buffer::view);
    {
      const Session::Lock lock = session_.lock();
      client_->start_job(named.spec, named.blobs, options_.local_work ? local.threads : 0);
    }
    session_.wake();
    if (options_.local_work) worker_ = factory(named.spec.kind, views, local);
  }

  void run_round(const Round& round, std::span<std::byte> result) override {
    if (round.units() > kMostUnits) throw std::length_error("a round has too many units to share");
    const auto seconds_left = options_.seconds_left();
    Session::Lock lock = session_.lock();
    client_->set_seconds_left(seconds_left);
    await_first_contact(lock);
    check_for_ending(lock);
    begun_ = false;
    if (client_->works_alone(session_.now())) {
      client_->open_private_round(round.units());
      lock.unlock();
      compute({0, round.units()}, round, result);
      lock.lock();
      return client_->computed();
    }
    lock.unlock();
    const Buffer input = Buffer::adopt(round.input);
    const BlobRef name = BlobRef::of(input.view);
    lock.lock();
    client_->open_round(round.result_offsets, name, input);
    session_.wake();
    try {
      share_round(lock, round, result);
      session_.wake();
    } catch (...) {
      if (!lock) lock.lock();
      client_->close_round();
      throw;
    }
  }

 private:
  // A first round that is run alone builds the index of every unit here, so the groups get a moment to show.
  void await_first_contact(Session::Lock& lock) {
    constexpr Seconds kMoment = 0.03;
    while (!client_->has_heard_server() && session_.now() < kMoment)
      session_.wait(lock, kMoment - session_.now());
  }

  // The caller's log may be slow, and must not hold up the heartbeats.
  void show_notes(Session::Lock& lock) {
    for (const std::string& note : client_->take_notes()) {
      lock.unlock();
      options_.monitor.note(Notice::plain(note));
      lock.lock();
    }
  }

  void check_for_ending(Session::Lock& lock) {
    show_notes(lock);
    if (options_.monitor.stop_requested()) throw Stopped("stopped on request");
    if (session_.was_terminated()) throw Stopped("stopped, with the task server, by sigmaq stop");
    if (!client_->failure().empty()) throw std::runtime_error(client_->failure());
    if (!session_.error() || std::exchange(error_was_shown_, options_.local_work)) return;
    if (!options_.local_work) std::rethrow_exception(session_.error());
    try {
      std::rethrow_exception(session_.error());
    } catch (const std::exception& error) {
      client_->add_note({"going on without slaves: {}", error.what()});
      show_notes(lock);
    }
  }

  void share_round(Session::Lock& lock, const Round& round, std::span<std::byte> result) {
    constexpr Seconds kWorthANote = 0.5;
    const Stopwatch watch;
    bool has_news = false;
    for (std::string shown; !client_->round_is_done();) {
      check_for_ending(lock);
      const auto chore = client_->next_chore(session_.now());
      if (!chore) {
        if (std::string reason = client_->reason_to_wait(session_.now());
            !reason.empty() && reason != shown && watch.seconds() > kWorthANote) {
          client_->add_note(Notice::plain(reason));
          shown = std::move(reason);
        }
        if (std::exchange(has_news, false)) session_.wake();
        session_.wait(lock);
      } else if (const auto* task = std::get_if<MasterClient::Compute>(&*chore)) {
        lock.unlock();
        session_.wake();
        compute(task->units, round, result);
        lock.lock();
        client_->computed();
        session_.wake();
      } else {
        take(lock, std::get<MasterClient::Check>(*chore), round, result);
        has_news = true;
      }
    }
  }

  void compute(UnitRange units, const Round& round, std::span<std::byte> result) {
    if (!std::exchange(begun_, true)) worker_->begin_round(round.input);
    worker_->run(units, bytes_of(units, round, result));
  }

  void take(Session::Lock& lock, const MasterClient::Check& check, const Round& round,
            std::span<std::byte> result) {
    const UnitRange offered = check.offer.task.units;
    lock.unlock();
    const bool is_plausible = !round.is_plausible || round.is_plausible(offered, check.data.view);
    lock.lock();
    if (!is_plausible) return client_->reject(check.offer);
    const UnitSet taken = client_->accept(check.offer);
    lock.unlock();
    for (const UnitRange units : taken.ranges) {
      const std::span<std::byte> place = bytes_of(units, round, result);
      const std::uint64_t offset = round.result_offsets[units.first] - round.result_offsets[offered.first];
      std::copy_n(check.data.view.data() + offset, place.size(), place.data());
    }
    lock.lock();
  }

  RemoteOptions options_;
  std::unique_ptr<Worker> worker_;
  bool begun_ = false;
  bool error_was_shown_ = false;
  std::optional<MasterClient> client_;
  Session session_;  // last, so that its thread ends before the rest does
};

}  // namespace

std::unique_ptr<Executor> make_remote_executor(RemoteOptions options) {
  return std::make_unique<RemoteExecutor>(std::move(options));
}

}  // namespace sigmaq
