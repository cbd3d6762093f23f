#pragma once

#include <string>

#include "common/net/blob_store.h"
#include "common/net/repeater.h"

namespace sigmaq {

// All of a tunnel but its sockets and its clock. It passes messages on, but answers requests for data itself,
// so that a blob crosses the link above it once, however many groups are below. The pieces that those groups
// yield for each other never come back over it.
class Relay {
 public:
  Relay(PeerId id, std::string host, std::uint64_t memory, const Tuning& tuning = {});

  void from_above(Envelope envelope, Seconds now, Mail& up, Mail& down);
  void from_below(Envelope envelope, Seconds now, Mail& up, Mail& down);
  void advance(Seconds now, Mail& up, Mail& down);

 private:
  Seconds cache_time(Seconds now) const;
  bool has_room_for(const BlobRef& blob) const {
    return cache_.bytes() + rising_.bytes() + blob.size <= memory_;
  }
  bool serve_rising(const Envelope& envelope, Seconds now, Mail& up, Mail& down);

  PeerId id_;
  std::string host_;
  std::uint64_t memory_;
  Tuning tuning_;
  BlobStore cache_;
  BlobStore rising_;  // those pieces
  std::map<BlobRef, PeerId> yielded_by_;
  Seconds heard_at_ = 0;
  Seconds time_cut_off_ = 0;
  Repeater<Signal> heartbeats_;
};

}  // namespace sigmaq
