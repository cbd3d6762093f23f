#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "common/jobs/executor.h"
#include "common/net/blob_store.h"
#include "common/net/repeater.h"
#include "master/remote/steps.h"

namespace sigmaq {

// A job whose blobs have been hashed, which is too slow to do under a session's lock. It has no id yet.
struct NamedJob {
  explicit NamedJob(JobDefinition job);

  JobSpec spec;
  std::vector<Buffer> blobs;
};

// The master's side of the protocol, with no socket, clock or thread. It holds the truth: the job, the
// round's input and which units are missing. Each unit is assigned exactly once, by a Compute or an accepted
// Check.
class MasterClient {
 public:
  struct Compute {
    UnitRange units;
  };
  struct Check {
    Offer offer;
    Buffer data;  // of the right job, round, size and hash
  };
  using Chore = std::variant<Compute, Check>;
  struct Arrival {
    Delivery delivery;
    Buffer data;
  };

  MasterClient(PeerId id, std::string host, std::string_view title, const Tuning& tuning = {});
  MasterClient(const MasterClient&) = delete;
  MasterClient& operator=(const MasterClient&) = delete;

  void receive(const Envelope& envelope, Seconds now, Mail& out);
  void advance(Seconds now, Mail& out);

  // `threads` is 0 without local work.
  void start_job(JobSpec job, std::vector<Buffer> blobs, std::uint32_t threads);
  bool has_heard_server() const { return ordered_at_.has_value(); }
  bool server_answers(Seconds now) const { return ordered_at_ && now - *ordered_at_ <= tuning_.patience; }
  // When it does, the next round needs no input: nobody else will see it.
  bool works_alone(Seconds now) const;
  void open_round(std::vector<std::uint64_t> result_offsets, const BlobRef& input, Buffer data);
  void open_private_round(std::uint32_t units);
  void close_round() { report_.round.missing = {}; }
  void set_seconds_left(std::optional<Seconds> seconds);
  bool round_is_done() const { return report_.round.missing.empty(); }

  // Compute is answered with computed(), and Check with accept() or reject(), before the next call.
  std::optional<Chore> next_chore(Seconds now);
  void computed();
  // Returns the units that the caller must now take from the offer.
  UnitSet accept(const Offer& offer);
  void reject(PeerId group, const std::string& host);

  // Makes the job resident.
  void begin_steps(std::uint64_t bytes_of_pieces) { steps_.emplace(id_, bytes_of_pieces, store_, tuning_); }
  Steps& steps() { return steps_.value(); }
  std::vector<HolderNews> usable_groups(Seconds now) const;
  // It computes too, and the step waits for groups whose server has been away for long.
  bool must_go_on_alone(Seconds now) const;

  // Makes the job open-ended. Call it again to change what groups start from.
  void set_stream_start(const BlobRef& start, Buffer data);
  void set_progress(std::string_view progress);
  void close_stream() { report_.stream->open = false; }
  // The batches that have come, and that have not been answered with stored() or distrust().
  std::vector<Arrival> arrivals() const;
  void stored(const Delivery& delivery) { stored_[delivery.group] = delivery.batch.number; }
  void distrust(PeerId group, std::string_view whereabouts = "");
  const StreamNews& stream_news() const { return order_.stream; }
  // The stream is closed, and nothing more will come for now.
  bool is_drained(Seconds now) const;

  // Empty unless the job has failed.
  const std::string& failure() const { return failure_; }
  // What holds the round up while the server answers, or nothing.
  std::string reason_to_wait(Seconds now) const;
  // Lines for the log wait here for the thread that may show them. Each is returned once.
  void add_note(const Notice& note) { notes_.push_back(note.text()); }
  std::vector<std::string> take_notes() { return std::exchange(notes_, {}); }

 private:
  bool is_needed(const Task& task) const { return is_needed_by(task, report_.job.id, report_.round); }
  bool is_usable(const Offer& offer) const;
  bool is_awaited(const Delivery& delivery) const;
  void advance_stream(Seconds now);
  bool has_right_size(const Offer& offer) const;
  Compute begin(const Task& task);

  PeerId id_;
  Tuning tuning_;
  BlobStore store_;
  MasterReport report_;
  Repeater<MasterReport> reports_;
  std::uint64_t sequence_ = 0;
  std::uint64_t own_task_ids_ = 0;
  std::vector<std::uint64_t> result_offsets_;
  UnitRange computing_;
  std::map<PeerId, std::uint64_t> stored_;  // each group's latest batch
  std::optional<Steps> steps_;
  MasterOrder order_;
  std::optional<Seconds> ordered_at_;
  std::string failure_;
  std::vector<std::string> notes_;
};

}  // namespace sigmaq
