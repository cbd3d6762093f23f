#pragma once

#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "common/net/blob_store.h"
#include "common/net/repeater.h"
#include "slave/forwarder.h"

namespace sigmaq {

// A slave group's side of the protocol, with no socket, clock or thread. It turns the server's orders into
// chores, and what comes of them into reports.
class GroupClient {
 public:
  struct Prepare {
    std::string kind;
    std::vector<Buffer> blobs;
  };
  struct Run {
    std::optional<Buffer> input;  // given when the worker has yet to begin this round
    UnitRange units;
  };
  struct Release {};
  struct OpenStream {
    Buffer start;
    std::uint64_t id = 0;
  };
  struct Collect {
    bool is_last = false;  // the stream is to end
  };
  struct TakeStep {
    Buffer program;
    std::vector<Buffer> pieces;
  };
  using Chore = std::variant<Prepare, Run, Release, OpenStream, Collect, TakeStep>;

  // It refuses a job whose data alone would not fit in `memory`.
  GroupClient(PeerId id, std::string host, std::uint32_t ranks, std::uint32_t threads, std::uint64_t memory,
              const Tuning& tuning = {});

  // By default it is one seat.
  void set_seats(std::vector<Resources> seats);

  void receive(const Envelope& envelope, Seconds now, Mail& out);
  void advance(Seconds now, Mail& out);

  // Before the next call, Prepare is answered with prepared(), Run with finished(), Collect with
  // collected() and TakeStep with answered(); or any chore with failed().
  std::optional<Chore> next_chore();
  void prepared();
  void finished(const BlobRef& result, Buffer data);
  void collected(Bytes parcel);
  void answered(const NamedBlob& result, const std::vector<NamedBlob>& pieces);
  void failed(std::string_view error);

  // Ends any stream. Returns true once all that it yielded is stored, or that has taken too long.
  bool leave(Seconds now);

 private:
  bool is_ready_for_order() const;
  bool has_new_task() const;
  bool needs_input() const;
  bool should_stream() const;
  std::optional<Chore> next_stream_chore();
  bool has_new_step() const;
  void keep_step(Seconds now);
  std::optional<Chore> next_step();
  UnitRange next_piece() const;
  std::uint64_t bytes_ordered() const;

  PeerId id_;
  std::uint64_t memory_;
  Tuning tuning_;
  BlobStore store_;
  GroupOrder order_;
  Seconds ordered_at_ = 0;
  Seconds job_ordered_at_ = 0;
  GroupReport report_;
  Repeater<GroupReport> reports_;
  std::uint64_t sequence_ = 0;
  std::uint64_t begun_round_ = 0;
  std::uint64_t begun_step_ = 0;
  bool takes_step_ = false;
  int failures_in_a_row_ = 0;
  Forwarder forwarder_;
  std::uint64_t streams_opened_ = 0;
  bool stream_ends_ = false;
  Seconds advanced_at_ = 0;
  Seconds collected_at_ = 0;
  std::optional<Seconds> leaving_since_;
};

}  // namespace sigmaq
