#include "slave/slave.h"

#include "common/net/session.h"
#include "common/support/stopwatch.h"
#include "slave/group_client.h"

namespace sigmaq {
namespace {

class Slave {
 public:
  Slave(const SlaveOptions& options, const WorkerFactory& factory)
      : options_(options), factory_(factory), session_(options.destination, options.monitor) {
    client_.emplace(session_.id(), host_name(), options.ranks, options.threads, options.resources.memory);
    if (!options.seats.empty()) client_->set_seats(options.seats);
    session_.start([this](const Mail& in, Seconds now, Mail& out) { return step(in, now, out); },
                   [this](Session::Lock& lock) { abandon_long_task(lock); });
  }

  void run() {
    Session::Lock lock = session_.lock();
    while (!session_.has_ended()) {
      std::optional<GroupClient::Chore> chore = client_->next_chore();
      if (!chore) {
        session_.wait(lock);
        continue;
      }
      busy_ = true;
      lock.unlock();
      session_.wake();
      const Outcome outcome = attempt(std::move(*chore));
      lock.lock();
      busy_ = false;
      outcome(*client_);
      session_.wake();
    }
    if (session_.error()) std::rethrow_exception(session_.error());
  }

 private:
  using Outcome = std::function<void(GroupClient&)>;

  bool step(const Mail& in, Seconds now, Mail& out) {
    for (const Envelope& envelope : in) client_->receive(envelope, now, out);
    if (!has_frozen_rank()) client_->advance(now, out);
    return !options_.monitor.stop_requested() || !client_->leave(now);
  }

  // The group then falls silent, as if all of it were frozen, and so the others take over unless the rank
  // returns.
  bool has_frozen_rank() {
    const std::optional<int> rank = options_.silent_rank();
    if (rank && !silent_rank_) options_.monitor.note({"rank {} does not answer", *rank});
    if (!rank && silent_rank_) options_.monitor.note({"rank {} answers again", *silent_rank_});
    silent_rank_ = rank;
    return rank.has_value();
  }

  void abandon_long_task(Session::Lock& lock) {
    constexpr Seconds kGrace = 0.5;
    for (const Stopwatch watch; busy_ && watch.seconds() < kGrace;) session_.wait(lock);
    if (busy_ && options_.abandon_task) options_.abandon_task(session_.error());
  }

  Outcome attempt(GroupClient::Chore chore) {
    try {
      return std::visit([this](auto& step) { return perform(step); }, chore);
    } catch (const std::exception& error) {
      const std::string cause =
          dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what();
      stream_.reset();
      options_.monitor.note({"a task failed: {}", cause});
      return [cause](GroupClient& client) { client.failed(cause); };
    }
  }

  Outcome perform(const GroupClient::Release& /*chore*/) {
    worker_.reset();
    return [](GroupClient& /*client*/) {};
  }

  Outcome perform(const GroupClient::Prepare& chore) {
    std::vector<ByteView> blobs(chore.blobs.size());
    std::ranges::transform(chore.blobs, blobs.begin(), &Buffer::view);
    worker_ = factory_(chore.kind, blobs, options_.resources);
    options_.monitor.note({"prepared a job of kind '{}'", chore.kind});
    return [](GroupClient& client) { client.prepared(); };
  }

  Outcome perform(GroupClient::Run& chore) {
    if (chore.input) worker_->begin_round(chore.input->view);
    chore.input.reset();
    const WritableBuffer result(worker_->result_size(chore.units));
    worker_->run(chore.units, result.bytes);
    return [name = BlobRef::of(result.bytes), data = result.shared](GroupClient& client) {
      client.finished(name, data);
    };
  }

  Outcome perform(const GroupClient::OpenStream& chore) {
    stream_ = worker_->open_stream(chore.start.view, chore.id);
    return [](GroupClient& /*client*/) {};
  }

  Outcome perform(const GroupClient::Collect& chore) {
    Bytes parcel = chore.is_last ? std::exchange(stream_, nullptr)->finish() : stream_->collect();
    return [parcel = std::move(parcel)](GroupClient& client) mutable { client.collected(std::move(parcel)); };
  }

  Outcome perform(GroupClient::TakeStep& chore) {
    // Other ranks get a few pieces at a time, so that they never hold all.
    constexpr std::size_t kBytesAtOnce = 8 << 20;
    while (!chore.pieces.empty()) {
      std::vector<ByteView> some;
      std::size_t bytes = 0;
      for (auto piece = chore.pieces.rbegin(); piece != chore.pieces.rend() && bytes < kBytesAtOnce; ++piece)
        bytes += some.emplace_back(piece->view).size();
      worker_->take_pieces(some);
      chore.pieces.resize(chore.pieces.size() - some.size());
    }
    StepYield yield = worker_->take_step(chore.program.view, {session_.id(), 0});
    std::vector<NamedBlob> pieces;
    pieces.reserve(yield.pieces.size());
    for (Bytes& piece : yield.pieces) pieces.emplace_back(std::move(piece));
    return [result = NamedBlob(bytes_of_values(yield.answer)), pieces](GroupClient& client) {
      client.answered(result, pieces);
    };
  }

  const SlaveOptions& options_;
  const WorkerFactory& factory_;
  std::unique_ptr<Worker> worker_;
  std::unique_ptr<Stream> stream_;
  std::optional<GroupClient> client_;
  bool busy_ = false;
  std::optional<int> silent_rank_;
  Session session_;  // last, so that its thread ends before the rest does
};

}  // namespace

void run_slave(const SlaveOptions& options, const WorkerFactory& factory) { Slave(options, factory).run(); }

}  // namespace sigmaq
