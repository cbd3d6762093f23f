#include "tunnel/relay.h"

namespace sigmaq {

Relay::Relay(PeerId id, std::string host, std::uint64_t memory, const Tuning& tuning)
    : id_(id), host_(std::move(host)), memory_(memory), tuning_(tuning), cache_(tuning) {}

// It stands still while the link above is cut, so that what has crossed it need not cross again.
Seconds Relay::cache_time(Seconds now) const {
  return std::min(now, heard_at_ + 2 * tuning_.heartbeat) - time_cut_off_;
}

void Relay::from_above(Envelope envelope, Seconds now, Mail& down) {
  time_cut_off_ = now - cache_time(now);
  heard_at_ = now;
  now = cache_time(now);
  if (envelope.peer == id_) {
    if (std::holds_alternative<Chunk>(envelope.message)) cache_.receive(envelope, now, down);
    return;
  }
  // What the server still orders stays in the cache, for groups that join later.
  if (const auto* order = std::get_if<GroupOrder>(&envelope.message)) {
    const auto renew = [&](const BlobRef& blob, Seconds time) {
      if (cache_.knows(blob)) cache_.keep(blob, id_, now + time);
    };
    for (const BlobRef& blob : order->job.blobs) renew(blob, tuning_.lease);
    if (order->task) renew(order->task->input, tuning_.patience);
  }
  down.push_back(std::move(envelope));
}

void Relay::from_below(Envelope envelope, Seconds now, Mail& up, Mail& down) {
  now = cache_time(now);
  const auto* request = std::get_if<GetChunk>(&envelope.message);
  if (request != nullptr && (cache_.knows(request->blob) || cache_.bytes() + request->blob.size <= memory_)) {
    cache_.keep(request->blob, id_, now + 3 * tuning_.patience);
    cache_.receive(envelope, now, down);
  } else {
    up.push_back(std::move(envelope));
  }
}

void Relay::advance(Seconds now, Mail& up) {
  if (heartbeats_.is_due(Signal::kAlive, now, tuning_.heartbeat))
    up.push_back({id_, TunnelReport{host_, cache_.bytes(), cache_.served_bytes()}});
  cache_.advance(cache_time(now), up);
}

}  // namespace sigmaq
