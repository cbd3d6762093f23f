#include "master/remote/remote_executor.h"

#include "master/remote/remote_holders.h"

namespace sigmaq {
namespace {

std::span<std::byte> bytes_of(UnitRange units, const Round& round, std::span<std::byte> result) {
  const std::uint64_t first = round.result_offsets[units.first];
  return result.subspan(first, round.result_offsets[units.last] - first);
}

class RemoteExecutor : public Executor {
 public:
  explicit RemoteExecutor(RemoteOptions options) : link_(std::move(options)) {}

  Holders& holders() override { return holders_; }
  void drop_worker() override { link_.worker.reset(); }

  void start_job(JobDefinition job, const Resources& local, const WorkerFactory& factory) override {
    link_.worker.reset();
    holders_.set_own_seat(local);
    NamedJob named(std::move(job));
    named.spec.id = random_id();
    std::vector<ByteView> views(named.blobs.size());
    std::ranges::transform(named.blobs, views.begin(), &Buffer::view);
    {
      const Session::Lock lock = link_.session.lock();
      link_.client->start_job(named.spec, named.blobs, link_.options.local_work ? local.threads : 0);
    }
    link_.session.wake();
    if (link_.options.local_work) link_.worker = factory(named.spec.kind, views, local);
  }

  void run_round(const Round& round, std::span<std::byte> result) override {
    if (round.units() > kMostUnits) throw std::length_error("a round has too many units to share");
    const auto seconds_left = link_.options.seconds_left();
    Session::Lock lock = link_.session.lock();
    link_.client->set_seconds_left(seconds_left);
    await_first_contact(lock);
    check_for_ending(lock);
    begun_ = false;
    if (link_.client->works_alone(link_.session.now())) {
      link_.client->open_private_round(round.units());
      lock.unlock();
      compute({0, round.units()}, round, result);
      lock.lock();
      return link_.client->computed();
    }
    lock.unlock();
    const Buffer input = Buffer::adopt(round.input);
    const BlobRef name = BlobRef::of(input.view);
    lock.lock();
    link_.client->open_round(round.result_offsets, name, input);
    link_.session.wake();
    try {
      share_round(lock, round, result);
      link_.session.wake();
    } catch (...) {
      if (!lock) lock.lock();
      link_.client->close_round();
      throw;
    }
  }

 private:
  // A first round that is run alone builds the index of every unit here, so the groups get a moment to show.
  void await_first_contact(Session::Lock& lock) {
    constexpr Seconds kMoment = 0.03;
    while (!link_.client->has_heard_server() && link_.session.now() < kMoment)
      link_.session.wait(lock, kMoment - link_.session.now());
  }

  void check_for_ending(Session::Lock& lock) {
    link_.check(lock);
    if (link_.options.monitor.stop_requested()) throw Stopped("stopped on request");
  }

  void share_round(Session::Lock& lock, const Round& round, std::span<std::byte> result) {
    const Stopwatch watch;
    bool has_news = false;
    for (std::string shown; !link_.client->round_is_done();) {
      check_for_ending(lock);
      const auto chore = link_.client->next_chore(link_.session.now());
      if (!chore) {
        link_.explain_wait(link_.client->reason_to_wait(link_.session.now()), watch, shown);
        if (std::exchange(has_news, false)) link_.session.wake();
        link_.session.wait(lock);
      } else if (const auto* task = std::get_if<MasterClient::Compute>(&*chore)) {
        lock.unlock();
        link_.session.wake();
        compute(task->units, round, result);
        lock.lock();
        link_.client->computed();
        link_.session.wake();
      } else {
        take(lock, std::get<MasterClient::Check>(*chore), round, result);
        has_news = true;
      }
    }
  }

  void compute(UnitRange units, const Round& round, std::span<std::byte> result) {
    if (!std::exchange(begun_, true)) link_.worker->begin_round(round.input);
    link_.worker->run(units, bytes_of(units, round, result));
  }

  void take(Session::Lock& lock, const MasterClient::Check& check, const Round& round,
            std::span<std::byte> result) {
    const UnitRange offered = check.offer.task.units;
    lock.unlock();
    const bool is_plausible = !round.is_plausible || round.is_plausible(offered, check.data.view);
    lock.lock();
    if (!is_plausible) return link_.client->reject(check.offer.group, check.offer.host);
    const UnitSet taken = link_.client->accept(check.offer);
    lock.unlock();
    for (const UnitRange units : taken.ranges) {
      const std::span<std::byte> place = bytes_of(units, round, result);
      const std::uint64_t offset = round.result_offsets[units.first] - round.result_offsets[offered.first];
      std::copy_n(check.data.view.data() + offset, place.size(), place.data());
    }
    lock.lock();
  }

  Connection link_;
  RemoteHolders holders_{link_};
  bool begun_ = false;
};

}  // namespace

std::unique_ptr<Executor> make_remote_executor(RemoteOptions options) {
  return std::make_unique<RemoteExecutor>(std::move(options));
}

}  // namespace sigmaq
