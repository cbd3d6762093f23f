#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "common/protocol/buffer.h"
#include "common/protocol/limits.h"
#include "common/protocol/unit_set.h"
#include "common/support/resources.h"

// A control message holds its sender's whole state, not a change to it, so one that is lost, late or repeated
// is put right by the next.
namespace sigmaq {

using PeerId = std::uint64_t;  // random, and new in each process
using JobId = std::uint64_t;   // 0 is no job

struct BlobRef {
  Hash hash{};
  std::uint64_t size = 0;

  static BlobRef of(ByteView bytes) { return {hash_of(bytes), bytes.size()}; }
  bool operator==(const BlobRef&) const = default;
  bool operator<(const BlobRef& other) const {
    return std::tie(hash[0], hash[1], size) < std::tie(other.hash[0], other.hash[1], other.size);
  }
};

struct JobSpec {
  JobId id = 0;
  std::string kind;
  std::vector<BlobRef> blobs;
  bool operator==(const JobSpec&) const = default;
};

struct RoundSpec {
  std::uint64_t number = 0;  // from 1
  std::uint32_t units = 0;
  BlobRef input;
  std::uint64_t result_bytes = 0;
  UnitSet missing;  // empty when the round is over, or is not shared
  bool operator==(const RoundSpec&) const = default;
};

struct Task {
  std::uint64_t id = 0;  // tells one attempt from another
  JobId job = 0;
  std::uint64_t round = 0;
  UnitRange units;
  BlobRef input;
  std::uint32_t pieces = 1;  // each is sent back while the next is computed
  bool operator==(const Task&) const = default;
};

// Whether the task's result would add anything to this round of this job.
inline bool is_needed_by(const Task& task, JobId job, const RoundSpec& round) {
  return task.job == job && task.round == round.number && task.units.last <= round.units &&
         round.missing.intersects(task.units);
}

enum class Phase : std::uint8_t { kIdle, kFetching, kRunning, kDone, kFailed };

struct Piece {
  UnitRange units;
  BlobRef result;
  bool operator==(const Piece&) const = default;
};

// A worker's latest task.
struct Activity {
  Phase phase = Phase::kIdle;
  Task task;
  std::vector<Piece> pieces;  // those that are done
  bool operator==(const Activity&) const = default;
};

struct Offer {
  Task task;  // narrowed to the units of one piece
  BlobRef result;
  PeerId group = 0;
  std::string host;
  bool operator==(const Offer&) const = default;
};

// Parcels of a group's stream. It has one batch on its way at a time, and keeps it until that is stored.
struct Batch {
  JobId job = 0;
  std::uint64_t number = 0;  // from 1, over the life of the group
  BlobRef data;
  bool operator==(const Batch&) const = default;
};

struct Delivery {
  PeerId group = 0;
  Batch batch;
  bool operator==(const Delivery&) const = default;
};

struct Receipt {
  PeerId group = 0;
  std::uint64_t number = 0;  // of its latest batch that is stored
  bool operator==(const Receipt&) const = default;
};

// The master's side of an open-ended job.
struct StreamSpec {
  BlobRef start;  // what a group opens its stream with
  bool open = true;
  std::vector<Receipt> receipts;  // for the deliveries that it was last offered
  std::string progress;
  bool operator==(const StreamSpec&) const = default;
};

// The server's side.
struct StreamNews {
  std::vector<Delivery> deliveries;
  std::uint64_t threads = 0;  // of the groups that stream
  bool drained = false;       // the stream is closed, and no group has more
  bool stopping = false;      // the server waits for the master to close the stream and leave
  bool operator==(const StreamNews&) const = default;
};

struct StreamOrder {
  BlobRef start;
  bool open = true;
  std::uint64_t stored = 0;  // the number on the group's latest receipt
  bool operator==(const StreamOrder&) const = default;
};

struct Holding {
  PeerId holder = 0;  // a group, or the master
  UnitRange share;    // of kUnitsOfAStep
  bool operator==(const Holding&) const = default;
};

struct StepInput {
  BlobRef piece;
  PeerId holder = 0;  // which has yielded it
  bool operator==(const StepInput&) const = default;
};

// The master's side of a resident job.
struct StepSpec {
  std::uint64_t number = 0;           // rising; a step may have no holders
  std::uint64_t bytes_of_pieces = 0;  // the most that any step yields
  std::vector<Holding> holders;
  BlobRef program;
  std::vector<StepInput> inputs;
  bool operator==(const StepSpec&) const = default;
};

// Its program is empty for a group that is not among the step's holders.
struct StepOrder {
  std::uint64_t number = 0;
  BlobRef program;
  std::vector<StepInput> inputs;
  bool operator==(const StepOrder&) const = default;
};

// To a group's latest step, which it takes only once.
struct Answer {
  std::uint64_t number = 0;
  BlobRef result;
  std::vector<BlobRef> pieces;
  std::string error;
  bool operator==(const Answer&) const = default;
};

struct HolderNews {
  PeerId id = 0;
  std::string host;
  std::vector<Resources> seats;
  bool is_prepared = false;
  std::optional<Seconds> seconds;  // that it took to answer the step
  std::optional<Answer> answer;
  bool operator==(const HolderNews&) const = default;
};

// The server's side.
struct StepNews {
  std::uint64_t number = 0;
  bool knows_all = true;  // a server that has just restarted may not have heard from every group
  std::vector<HolderNews> groups;
  bool operator==(const StepNews&) const = default;
};

struct MasterReport {
  std::uint64_t sequence = 0;
  std::string host;
  std::string title;
  std::uint32_t threads = 0;  // 0 without local work
  JobSpec job;
  RoundSpec round;
  Activity activity;
  std::vector<PeerId> distrusted;
  std::optional<Seconds> seconds_left;
  std::optional<StreamSpec> stream{};
  std::optional<StepSpec> step{};
  bool operator==(const MasterReport&) const = default;
};

struct MasterOrder {
  JobId job = 0;
  std::uint32_t helpers = 0;  // groups that would take a share of a round
  bool queued = false;        // the groups are serving an earlier job
  std::optional<Task> task;
  std::vector<Offer> offers;
  std::vector<std::string> troubles;  // why groups are not used
  std::string failure;
  StreamNews stream{};
  std::optional<StepNews> step{};
  bool operator==(const MasterOrder&) const = default;
};

struct GroupReport {
  std::uint64_t sequence = 0;
  std::string host;
  std::uint32_t ranks = 1;
  std::uint32_t threads = 1;  // of all ranks together
  JobId job = 0;
  bool prepared = false;
  std::string refusal;  // why it has given up on `job`
  Activity activity;
  std::uint64_t tasks_done = 0;
  bool streaming = false;
  std::optional<Batch> batch{};
  std::vector<Resources> seats{};  // of the ranks that compute
  std::optional<Answer> answer{};
  bool operator==(const GroupReport&) const = default;
};

struct GroupOrder {
  JobSpec job;
  std::optional<Task> task;
  std::optional<StreamOrder> stream{};
  std::optional<StepOrder> step{};
  bool operator==(const GroupOrder&) const = default;
};

struct TunnelReport {
  std::string host;
  std::uint64_t cached_bytes = 0;
  std::uint64_t served_bytes = 0;
  bool operator==(const TunnelReport&) const = default;
};

struct GetChunk {
  BlobRef blob;
  std::uint64_t index = 0;
  bool operator==(const GetChunk&) const = default;
};

struct Chunk {
  BlobRef blob;
  std::uint64_t index = 0;
  Buffer data;
  bool operator==(const Chunk&) const = default;
};

struct Goodbye {
  bool lost = false;  // said for a peer whose connection closed, not by the peer
  bool operator==(const Goodbye&) const = default;
};

// Bytes over a peer's link towards the task server.
struct Traffic {
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
  bool operator==(const Traffic&) const = default;
};

struct PeerStatus {
  PeerId id = 0;
  std::string host;
  Seconds last_contact = 0;
  Traffic traffic;
  bool operator==(const PeerStatus&) const = default;
};

struct StreamStatus {
  std::string progress;
  std::uint64_t threads = 0;  // the master's among them
  bool operator==(const StreamStatus&) const = default;
};

struct JobStatus {
  PeerStatus master;
  std::string title;
  std::string state;
  std::uint64_t round = 0;
  std::uint32_t units = 0;
  std::uint32_t units_done = 0;
  std::uint32_t units_queued = 0;
  Seconds seconds = 0;
  std::optional<Seconds> round_seconds_left;
  std::optional<Seconds> seconds_left;
  std::optional<StreamStatus> stream{};
  bool operator==(const JobStatus&) const = default;
};

struct GroupStatus {
  PeerStatus peer;
  std::uint32_t ranks = 0;
  std::uint32_t threads = 0;
  std::string state;
  UnitRange units;
  double units_per_second = 0;
  std::uint64_t tasks_done = 0;
  bool operator==(const GroupStatus&) const = default;
};

struct TunnelStatus {
  PeerStatus peer;
  std::uint64_t cached_bytes = 0;
  std::uint64_t served_bytes = 0;
  bool operator==(const TunnelStatus&) const = default;
};

struct Status {
  std::vector<JobStatus> jobs;
  std::vector<GroupStatus> groups;  // the first kMostListItems
  std::vector<TunnelStatus> tunnels;
  std::uint64_t group_count = 0;
  std::uint64_t groups_lost = 0;
  std::uint64_t stored_bytes = 0;
  std::uint64_t refused_messages = 0;
  bool operator==(const Status&) const = default;
};

enum class Signal : std::uint8_t { kAlive, kGetStatus, kStop, kTerminate };

using Message = std::variant<Signal, MasterReport, MasterOrder, GroupReport, GroupOrder, TunnelReport,
                             GetChunk, Chunk, Goodbye, Status>;

struct Envelope {
  PeerId peer = 0;  // the end that is not the task server, whichever way the message goes
  Message message;
  Traffic traffic{};
  std::vector<Bytes>
      enclosed{};  // blobs that the message names, and that are too small to be worth asking for
  bool operator==(const Envelope&) const = default;
};

using Mail = std::vector<Envelope>;

inline bool is_signal(const Message& message, Signal signal) {
  const auto* given = std::get_if<Signal>(&message);
  return given != nullptr && *given == signal;
}

// Data has a connection of its own, so that heartbeats never queue behind it.
inline bool is_bulk(const Message& message) {
  return std::holds_alternative<Chunk>(message) || std::holds_alternative<GetChunk>(message);
}

}  // namespace sigmaq
