#pragma once

#include <string>

#include "common/net/blob_store.h"
#include "common/net/repeater.h"

namespace sigmaq {

// All of a tunnel but its sockets and its clock. It passes messages on, but answers requests for data itself,
// so that a blob crosses the link above it once, however many groups are below.
class Relay {
 public:
  Relay(PeerId id, std::string host, std::uint64_t memory, const Tuning& tuning = {});

  void from_above(Envelope envelope, Seconds now, Mail& down);
  void from_below(Envelope envelope, Seconds now, Mail& up, Mail& down);
  void advance(Seconds now, Mail& up);

 private:
  Seconds cache_time(Seconds now) const;

  PeerId id_;
  std::string host_;
  std::uint64_t memory_;
  Tuning tuning_;
  BlobStore cache_;
  Seconds heard_at_ = 0;
  Seconds time_cut_off_ = 0;
  Repeater<Signal> heartbeats_;
};

}  // namespace sigmaq
