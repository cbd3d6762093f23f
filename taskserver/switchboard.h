#pragma once

#include <functional>
#include <map>
#include <set>

#include "common/net/blob_store.h"
#include "common/protocol/messages.h"

namespace sigmaq {

// Passes the steps of a resident job down to the groups that the master names, their answers up, and their
// pieces across. It decides nothing: only the master knows what a lost shard costs.
class Switchboard {
 public:
  Switchboard(PeerId master, JobId job, Seconds now, const Tuning& tuning);

  void update(const StepSpec& step, Seconds now);
  void update(PeerId group, const GroupReport& report, Seconds now);
  void remove(PeerId group) { members_.erase(group); }
  // Returns the groups whose data keeps arriving with the wrong hash.
  std::vector<PeerId> advance(BlobStore& store, Seconds now);

  StepOrder order_for(PeerId group) const;
  // The master need not hear of answers until the last has come.
  bool awaits_answers() const;
  StepNews news(const std::function<bool(PeerId)>& is_usable, Seconds now) const;

  void fill(JobStatus& status) const;
  void fill(GroupStatus& status) const;

 private:
  struct Member {
    HolderNews news;               // with its answer to the present step
    std::optional<Answer> latest;  // which may be to a step that a restarted server has not heard of yet
    UnitRange share;
    Seconds longest_step = 0;  // with that share
  };

  void take_answer(Member& member, Seconds now) const;

  PeerId master_;
  JobId job_;
  Tuning tuning_;
  Seconds begun_at_;
  bool has_taken_over_ = false;  // from an earlier server
  StepSpec step_;
  Seconds step_begun_at_ = 0;
  std::set<PeerId> addressed_;
  std::map<PeerId, Member> members_;
};

}  // namespace sigmaq
