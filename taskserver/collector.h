#pragma once

#include <map>
#include <optional>
#include <vector>

#include "common/net/blob_store.h"
#include "common/protocol/messages.h"

namespace sigmaq {

// Passes the batches of an open-ended job up to its master, oldest first, and the master's receipts down. It
// answers for nothing itself: a group keeps a batch until the master has stored it.
class Collector {
 public:
  // The batches that it holds at once take no more than `memory`.
  Collector(JobId job, std::uint64_t memory, Seconds now, const Tuning& tuning);

  void update(const MasterReport& report);
  void update(PeerId group, const GroupReport& report, Seconds now);
  void remove(PeerId group) { sources_.erase(group); }
  void advance(BlobStore& store, Seconds now);

  StreamOrder order_for(PeerId group) const;
  const StreamNews& news() const { return news_; }

 private:
  struct Source {
    std::uint32_t threads = 0;  // 0 unless it streams
    std::optional<Batch> batch;
    Seconds waiting_since = 0;  // in the future while it rests
    std::uint64_t stored = 0;
  };

  bool is_distrusted(PeerId group) const;

  JobId job_;
  std::uint64_t memory_;
  Seconds begun_at_;
  Tuning tuning_;
  BlobRef start_;
  bool open_ = true;
  std::vector<PeerId> distrusted_;
  std::map<PeerId, Source> sources_;
  StreamNews news_;
};

}  // namespace sigmaq
