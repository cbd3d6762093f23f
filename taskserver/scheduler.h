#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/net/blob_store.h"
#include "common/protocol/messages.h"
#include "taskserver/speeds.h"

namespace sigmaq {

// Leases the units of one job to its workers, the master among them. One rule covers joining, dying and
// straggling: the units that are missing, and that no punctual worker holds, are divided among the idle.
class Scheduler {
 public:
  Scheduler(PeerId master, JobId job, std::uint64_t first_task_id, const Tuning& tuning);

  JobId job() const { return job_; }
  PeerId master() const { return master_; }

  void update(const MasterReport& report, Seconds now);
  void update(PeerId group, const GroupReport& report);
  // `crashed`: its connection closed without a goodbye.
  void remove(PeerId group, bool crashed);
  void stop_using(PeerId group, const char* why) {
    if (members_.contains(group)) members_[group].trouble = why;
  }
  void advance(BlobStore& store, Seconds now);

  std::optional<Task> task_of(PeerId worker) const;
  bool is_usable(PeerId group) const {
    return members_.contains(group) && members_.at(group).trouble.empty();
  }
  void fill(MasterOrder& order) const;
  void fill(JobStatus& status, Seconds now) const;
  void fill(GroupStatus& status) const;

 private:
  struct Lease {
    Task task;
    Seconds start = 0;
    double fraction = 0;   // of its round
    Seconds expected = 0;  // 0 until a task of its round has finished
    bool timed = false;    // it is a whole share, leased at the start of its round
    bool on_new_units = true;
    bool measures_link = false;  // it waits for nothing but its input to cross
    std::optional<Seconds> begun_at{};
    std::optional<Seconds> computed_at{};
    std::size_t pieces_stored = 0;
  };
  struct Member {
    std::string host;
    std::uint32_t threads = 0;
    bool prepared = false;
    std::string trouble;  // why it gets no more tasks
    Activity activity;
    std::optional<Lease> lease;
    std::uint64_t settled_task = 0;
    Pace pace;
    double known_from = 1, known_to = 0;  // the part of a round that it has run before
    double units_per_second = 0;
    std::uint32_t pieces = 1;
    std::uint64_t rest_until_round = 0;
    std::uint64_t rounds_of_rest = 8;
  };
  struct Crash {
    PeerId group = 0;
    std::string host;
    UnitRange units;
  };

  Member& enrol(PeerId worker, const std::string& host, std::uint32_t threads);
  void open_round();
  bool is_needed(const Task& task) const { return is_needed_by(task, job_, round_); }
  bool can_work(const Member& member) const;
  Seconds expected_time(const Member& member) const;
  void settle(PeerId worker, Member& member, BlobStore& store, Seconds now);
  bool collect(PeerId worker, Member& member, BlobStore& store, Seconds now);
  void judge_link(Member& member, Seconds now) const;
  void release(Member& member, bool finished, Seconds now);
  UnitSet uncovered_units(Seconds now) const;
  std::vector<Member*> idle_members();
  void dispatch(Seconds now);
  std::string reason_to_fail() const;

  PeerId master_;
  JobId job_;
  std::uint64_t next_task_id_;
  Tuning tuning_;
  std::map<PeerId, Member> members_;
  std::vector<PeerId> distrusted_;
  RoundSpec round_;
  std::vector<Offer> offers_;  // results that are whole in the store, until the master has them
  std::vector<Crash> crashes_;
  double round_cost_ = 0;  // seconds for a worker of speed 1; the last round's until `cost_is_measured_`
  double speed_of_all_ = 0;
  double speed_of_a_thread_ = 1;
  bool cost_is_measured_ = false;
  bool dispatched_ = false;
  bool has_other_work_ = false;  // a stream or steps
  Seconds advanced_at_ = 0;
  Seconds hold_until_ = 0;
  Seconds hopeful_at_ = 0;
  std::string failure_;
};

}  // namespace sigmaq
