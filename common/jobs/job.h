#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string_view>

#include "common/support/bytes.h"
#include "common/support/resources.h"
#include "common/support/unit_range.h"

namespace sigmaq {

// A job is a kind and its blobs, followed by rounds. A round is one input blob and a row of units of about
// equal cost. A task is a run of adjacent units; its result is its units' results, end to end.

// An open-ended job has a stream in place of rounds: threads that compute, unasked, until it is destroyed.
// What they yield comes in parcels, and parcels laid end to end are a parcel.
class Stream {
 public:
  virtual ~Stream() = default;

  // What has been finished since the last call. It makes no thread wait, and throws if one has failed.
  virtual Bytes collect() = 0;
  // Ends the threads, and returns the rest, with the work that they had in hand.
  virtual Bytes finish() = 0;
};

// A resident job has steps in place of rounds. Its workers keep data from one step to the next, so the master
// names the *holders* that take each: slave groups, or its own process. Each rank of a holder is a *seat*.
using HolderId = std::uint64_t;

struct Seat {
  HolderId holder = 0;
  std::uint64_t rank = 0;

  bool operator==(const Seat&) const = default;
};

// Of one seat, or of several.
struct StepAnswer {
  std::vector<double> sums;  // add up over the seats
  Bytes notes;               // of all seats, end to end

  static auto fields(auto& m) { return std::tie(m.sums, m.notes); }

  void add(const StepAnswer& other) {
    if (other.sums.size() != sums.size())
      throw std::runtime_error("the answers to a step do not fit each other");
    std::ranges::transform(sums, other.sums, sums.begin(), std::plus());
    notes.insert(notes.end(), other.notes.begin(), other.notes.end());
  }
};

// *Pieces* go to all seats of the next step. Pieces laid end to end are a piece.
struct StepYield {
  StepAnswer answer{};
  std::size_t piece_bytes = 0;  // none is larger
  std::vector<Bytes> pieces{};

  // At the end of the last piece, or in a new one.
  std::span<std::byte> room_for(std::size_t bytes) {
    if (pieces.empty() || pieces.back().size() + bytes > piece_bytes) pieces.emplace_back();
    pieces.back().resize(pieces.back().size() + bytes);
    return std::span(pieces.back()).last(bytes);
  }
};

// A job, prepared in one process. Up to rounding, a result depends only on the blobs, the round's input and
// the units, so a task may run twice or anywhere. One long task is cheaper than many short ones, and a
// worker is quickest on units that it has run before. Failures are exceptions.
class Worker {
 public:
  virtual ~Worker() = default;

  // Copies what it needs of `input`.
  virtual void begin_round(ByteView /*input*/) { refuse("rounds"); }
  virtual std::size_t result_size(UnitRange /*units*/) const { refuse("rounds"); }
  // `result` has result_size(units) bytes, aligned to 8.
  virtual void run(UnitRange /*units*/, std::span<std::byte> /*result*/) { refuse("rounds"); }

  // Streams with different ids yield independent results. A stream must end before its worker does.
  virtual std::unique_ptr<Stream> open_stream(ByteView /*start*/, std::uint64_t /*id*/) { refuse("stream"); }

  // All pieces of the step before come first, in any order. It copies what it needs of them.
  virtual void take_pieces(std::span<const ByteView> /*pieces*/) { refuse("steps"); }
  virtual StepYield take_step(ByteView /*program*/, Seat /*seat*/) { refuse("steps"); }

 private:
  [[noreturn]] static void refuse(const std::string& way) {
    throw std::runtime_error("this kind of job has no " + way);
  }
};

// The id of one of many streams that derive from `id`.
inline std::uint64_t derived_id(std::uint64_t id, std::uint64_t number) {
  const std::array words{id, number};
  return hash_of(std::as_bytes(std::span(words)))[0];
}

// The worker copies what it needs of `blobs`.
using WorkerFactory = std::function<std::unique_ptr<Worker>(
    std::string_view kind, std::span<const ByteView> blobs, const Resources& resources)>;

// The factory of every kind that this build knows. Throws on any other kind.
std::unique_ptr<Worker> prepare_worker(std::string_view kind, std::span<const ByteView> blobs,
                                       const Resources& resources);

}  // namespace sigmaq
