#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "common/net/blob_store.h"
#include "common/net/repeater.h"
#include "taskserver/collector.h"
#include "taskserver/scheduler.h"
#include "taskserver/switchboard.h"

namespace sigmaq {

// All of the task server but its sockets and its clock: messages and the time go in, and messages come out.
// It keeps nothing that its peers' next reports would not tell a restarted server. Jobs run one at a time, in
// the order in which their masters came.
class Queue {
 public:
  // Task numbers start at `first_task_id`, which must differ from one server to the next.
  Queue(std::uint64_t first_task_id, std::uint64_t memory, const Tuning& tuning = {});

  void receive(const Envelope& envelope, Seconds now, Mail& out);
  // Call after each batch of messages, and every tick.
  void advance(Seconds now, Mail& out);

  // Asks the master of an open-ended job to gather what the groups hold, and to leave.
  void wind_down() { stopping_ = true; }
  bool has_stream() const { return collector_.has_value(); }

  Status status(Seconds now) const;
  // Lines for the log, each returned once.
  std::vector<std::string> take_notes() { return std::exchange(notes_, {}); }

 private:
  template <class Report, class Order>
  struct Peer {
    PeerId id = 0;
    Report report;
    Repeater<Order> orders;
    Seconds heard_at = 0;
    Traffic traffic;
  };
  struct Master : Peer<MasterReport, MasterOrder> {
    bool connected = true;
    Seconds job_start = 0;
  };
  using Assignment =
      std::tuple<JobId, std::optional<Task>, std::optional<StreamOrder>, std::optional<StepOrder>>;
  using Group = Peer<GroupReport, Assignment>;
  using Tunnel = Peer<TunnelReport, Signal>;

  void hear(const Envelope& envelope, const MasterReport& report, Seconds now);
  void hear(const Envelope& envelope, const GroupReport& report, Seconds now);
  void hear(const Envelope& envelope, const Goodbye& goodbye);
  void drop_group(PeerId group, const char* why, bool crashed);
  void drop_silent_peers(Seconds now);
  const Master* active_master() const;
  void choose_job(Seconds now);
  void keep_blobs(const Master& master, Seconds now);
  void order_group(Group& group, const Master* active, Seconds now, Mail& out);
  MasterOrder order_for(const Master& master, const Master* active, Seconds now) const;
  void order_master(Master& master, const Master* active, Seconds now, Mail& out);

  std::uint64_t next_task_id_;
  std::uint64_t memory_;
  Tuning tuning_;
  BlobStore store_;
  std::vector<Master> masters_;
  std::map<PeerId, Group> groups_;
  std::map<PeerId, Tunnel> tunnels_;
  std::optional<Scheduler> scheduler_;
  std::optional<Collector> collector_;      // beside the scheduler, while its job is open-ended
  std::optional<Switchboard> switchboard_;  // or resident
  bool stopping_ = false;
  std::uint64_t groups_lost_ = 0;
  std::vector<std::string> notes_;
};

}  // namespace sigmaq
