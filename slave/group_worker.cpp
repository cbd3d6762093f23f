#include "slave/group_worker.h"

#include <fmt/format.h>

#include <deque>
#include <utility>

#include "common/net/process.h"
#include "common/protocol/buffer.h"
#include "common/protocol/codec.h"

namespace sigmaq {
namespace {

enum class Verb : std::uint8_t {
  kPrepare,
  kBeginRound,
  kRun,
  kSendResult,
  kOpenStream,
  kCollect,
  kFinishStream,
  kDropStream,
  kTakePieces,
  kTakeStep,
  kSendPiece,
  kRelease,
  kDismiss
};

// The data of `sizes` follows as broadcasts. A follower answers kPrepare, kRun, kOpenStream and kTakePieces
// with its error, or ""; kCollect and kFinishStream with that and then its parcel; and kTakeStep with that,
// its answer and the sizes of its pieces.
struct Command {
  Verb verb = Verb::kDismiss;
  UnitRange units{};
  std::string kind{};
  std::vector<std::uint64_t> sizes{};

  static auto fields(auto& m) { return std::tie(m.verb, m.units, m.kind, m.sizes); }
};

std::string text_of(ByteView bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

void tell_follower(const Ranks& ranks, int rank, const Command& command) {
  ByteWriter note;
  note.put(command);
  ranks.tell(rank, note.take());
}

void command_followers(const Ranks& ranks, Verb verb, UnitRange units = {}, std::string_view kind = {},
                       std::span<const ByteView> data = {}) {
  Command command{.verb = verb, .units = units, .kind = std::string(kind)};
  for (const ByteView view : data) command.sizes.push_back(view.size());
  for (int rank = 1; rank < ranks.size(); ++rank) tell_follower(ranks, rank, command);
  for (const ByteView view : data)
    ranks.broadcast_from_first({const_cast<std::byte*>(view.data()), view.size()});
}

UnitRange part_of_rank(UnitRange units, int rank, const Ranks& ranks) {
  int before = 0;
  for (const Resources& seat : std::span(ranks.seats()).first(rank)) before += seat.threads;
  return part_of(units, before, before + ranks.seats()[rank].threads, ranks.threads());
}

// A rank that throws must still answer, or the others would wait for ever.
std::string error_of(const Ranks& ranks, const auto& action) {
  try {
    action();
    return "";
  } catch (const std::exception& error) {
    return printable(fmt::format("{} (rank {} on {})", error.what(), ranks.rank(), host_name()));
  }
}

void throw_first_error(const Ranks& ranks, std::string error) {
  for (int rank = 1; rank < ranks.size(); ++rank)
    if (const Bytes answer = ranks.hear(rank); error.empty()) error = text_of(answer);
  if (!error.empty()) throw std::runtime_error(error);
}

Bytes parcel_of(Stream& stream, Verb verb) {
  return verb == Verb::kCollect ? stream.collect() : stream.finish();
}

class GroupStream : public Stream {
 public:
  explicit GroupStream(const Ranks& ranks) : ranks_(ranks) {}
  ~GroupStream() override { command_followers(ranks_, Verb::kDropStream); }

  void open(Worker& own, ByteView start, std::uint64_t id) {
    const std::array<ByteView, 2> data{start, std::as_bytes(std::span(&id, 1))};
    command_followers(ranks_, Verb::kOpenStream, {}, {}, data);
    throw_first_error(ranks_, error_of(ranks_, [&] { own_ = own.open_stream(start, derived_id(id, 0)); }));
  }

  Bytes collect() override { return gather(Verb::kCollect); }
  Bytes finish() override { return gather(Verb::kFinishStream); }

 private:
  Bytes gather(Verb verb) {
    command_followers(ranks_, verb);
    Bytes parcels;
    std::string error = error_of(ranks_, [&] { parcels = parcel_of(*own_, verb); });
    for (int rank = 1; rank < ranks_.size(); ++rank) {
      if (const Bytes answer = ranks_.hear(rank); error.empty()) error = text_of(answer);
      const Bytes parcel = ranks_.hear(rank);
      parcels.insert(parcels.end(), parcel.begin(), parcel.end());
    }
    if (!error.empty()) throw std::runtime_error(error);
    return parcels;
  }

  const Ranks& ranks_;
  std::unique_ptr<Stream> own_;
};

class GroupWorker : public Worker {
 public:
  explicit GroupWorker(const Ranks& ranks) : ranks_(ranks) {}
  ~GroupWorker() override { command_followers(ranks_, Verb::kRelease); }

  void prepare(const WorkerFactory& factory, std::string_view kind, std::span<const ByteView> blobs,
               const Resources& resources) {
    command_followers(ranks_, Verb::kPrepare, {}, kind, blobs);
    throw_first_error(ranks_, error_of(ranks_, [&] { own_ = factory(kind, blobs, resources); }));
  }

  void begin_round(ByteView input) override {
    command_followers(ranks_, Verb::kBeginRound, {}, {}, std::span(&input, 1));
    own_->begin_round(input);
  }

  std::size_t result_size(UnitRange units) const override { return own_->result_size(units); }

  void run(UnitRange units, std::span<std::byte> result) override {
    std::vector<std::span<std::byte>> parts;
    for (int rank = 0; rank < ranks_.size(); ++rank) {
      const UnitRange part = part_of_rank(units, rank, ranks_);
      parts.push_back(result.first(part.size() == 0 ? 0 : own_->result_size(part)));
      result = result.subspan(parts.back().size());
    }
    command_followers(ranks_, Verb::kRun, units);
    const UnitRange own_part = part_of_rank(units, 0, ranks_);
    throw_first_error(ranks_, error_of(ranks_, [&] {
                        if (own_part.size() != 0) own_->run(own_part, parts[0]);
                      }));
    for (int rank = 1; rank < ranks_.size(); ++rank) {
      if (parts[rank].empty()) continue;
      tell_follower(ranks_, rank, {.verb = Verb::kSendResult});
      ranks_.receive(rank, parts[rank]);
    }
  }

  std::unique_ptr<Stream> open_stream(ByteView start, std::uint64_t id) override {
    auto stream = std::make_unique<GroupStream>(ranks_);
    stream->open(*own_, start, id);
    return stream;
  }

  void take_pieces(std::span<const ByteView> pieces) override {
    command_followers(ranks_, Verb::kTakePieces, {}, {}, pieces);
    throw_first_error(ranks_, error_of(ranks_, [&] { own_->take_pieces(pieces); }));
  }

  StepYield take_step(ByteView program, Seat seat) override {
    const std::array<ByteView, 2> data{program, std::as_bytes(std::span(&seat.holder, 1))};
    command_followers(ranks_, Verb::kTakeStep, {}, {}, data);
    StepYield yield;
    std::string error = error_of(ranks_, [&] { yield = own_->take_step(program, seat); });
    std::vector<Bytes> replies(ranks_.size());
    for (int rank = 1; rank < ranks_.size(); ++rank) {
      if (const Bytes answer = ranks_.hear(rank); error.empty()) error = text_of(answer);
      replies[rank] = ranks_.hear(rank);
    }
    if (!error.empty()) throw std::runtime_error(error);
    for (int rank = 1; rank < ranks_.size(); ++rank) {
      ByteReader reply(replies[rank]);
      yield.answer.add(reply.get<StepAnswer>());
      for (const auto size : reply.get_array<std::uint64_t>()) {
        // The room comes first: a follower must not be left sending to a rank that has run out of memory.
        const std::span<std::byte> room = yield.room_for(size);
        tell_follower(ranks_, rank, {.verb = Verb::kSendPiece});
        ranks_.receive(rank, room);
      }
    }
    return yield;
  }

 private:
  const Ranks& ranks_;
  std::unique_ptr<Worker> own_;
};

}  // namespace

WorkerFactory group_factory(const Ranks& ranks, WorkerFactory factory) {
  if (ranks.size() == 1) return factory;
  return [&ranks, factory = std::move(factory)](std::string_view kind, std::span<const ByteView> blobs,
                                                const Resources& resources) {
    auto worker = std::make_unique<GroupWorker>(ranks);
    worker->prepare(factory, kind, blobs, resources);
    return worker;
  };
}

void follow_first_rank(const Ranks& ranks, const WorkerFactory& factory, const Resources& resources) {
  std::unique_ptr<Worker> worker;
  std::unique_ptr<Stream> stream;
  WritableBuffer result;
  std::deque<Bytes> pieces;
  std::string error;
  const auto answer = [&] { ranks.tell(0, std::as_bytes(std::span(error))); };
  while (true) {
    const Command command = ByteReader(ranks.hear(0)).get<Command>();
    std::vector<WritableBuffer> received;
    std::vector<ByteView> data;
    for (const std::uint64_t size : command.sizes) {
      ranks.broadcast_from_first(received.emplace_back(size).bytes);
      data.emplace_back(received.back().bytes);
    }
    const UnitRange part = part_of_rank(command.units, ranks.rank(), ranks);
    switch (command.verb) {
      case Verb::kPrepare:
        error = error_of(ranks, [&] { worker = factory(command.kind, data, resources); });
        answer();
        break;
      case Verb::kBeginRound:
        error = error_of(ranks, [&] { worker->begin_round(data.at(0)); });
        break;
      case Verb::kRun:
        if (error.empty() && part.size() != 0)
          error = error_of(ranks, [&] {
            result = WritableBuffer(worker->result_size(part));
            worker->run(part, result.bytes);
          });
        answer();
        break;
      case Verb::kSendResult:
        ranks.send(0, std::exchange(result, {}).bytes);
        break;
      case Verb::kOpenStream:
        error = error_of(ranks, [&] {
          const auto id = ByteReader(data.at(1)).get<std::uint64_t>();
          stream = worker->open_stream(data[0], derived_id(id, ranks.rank()));
        });
        answer();
        break;
      case Verb::kCollect:
      case Verb::kFinishStream: {
        Bytes parcel;
        error = error_of(ranks, [&] { parcel = parcel_of(*stream, command.verb); });
        answer();
        ranks.tell(0, parcel);
        break;
      }
      case Verb::kDropStream:
        stream.reset();
        break;
      case Verb::kTakePieces:
        error = error_of(ranks, [&] { worker->take_pieces(data); });
        answer();
        break;
      case Verb::kTakeStep: {
        StepYield yield;
        const Seat seat{ByteReader(data.at(1)).get<HolderId>(), std::uint64_t(ranks.rank())};
        error = error_of(ranks, [&] { yield = worker->take_step(data[0], seat); });
        answer();
        std::vector<std::uint64_t> sizes;
        pieces.clear();
        sizes.reserve(yield.pieces.size());
        for (Bytes& piece : yield.pieces) sizes.push_back(pieces.emplace_back(std::move(piece)).size());
        ranks.tell(0, bytes_of_values(yield.answer, sizes));
        break;
      }
      case Verb::kSendPiece:
        ranks.send(0, pieces.front());
        pieces.pop_front();
        break;
      case Verb::kRelease:
        worker.reset();
        break;
      case Verb::kDismiss:
        return;
    }
  }
}

void dismiss_followers(const Ranks& ranks) { command_followers(ranks, Verb::kDismiss); }

}  // namespace sigmaq
