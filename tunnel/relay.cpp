#include "tunnel/relay.h"

namespace sigmaq {

Relay::Relay(PeerId id, std::string host, std::uint64_t memory, const Tuning& tuning)
    : id_(id), host_(std::move(host)), memory_(memory), tuning_(tuning), cache_(tuning), rising_(tuning) {}

// It stands still while the link above is cut, so that what has crossed it need not cross again.
Seconds Relay::cache_time(Seconds now) const {
  return std::min(now, heard_at_ + 2 * tuning_.heartbeat) - time_cut_off_;
}

// Returns whether the message is about one of those pieces.
bool Relay::serve_rising(const Envelope& envelope, Seconds now, Mail& up, Mail& down) {
  const auto* request = std::get_if<GetChunk>(&envelope.message);
  const auto* chunk = std::get_if<Chunk>(&envelope.message);
  if (request == nullptr && chunk == nullptr) return false;
  const auto source = yielded_by_.find(request != nullptr ? request->blob : chunk->blob);
  if (source == yielded_by_.end()) return false;
  Mail chunks;
  rising_.receive(envelope, now, chunks);
  // The server asks in the name of the group that has the piece.
  for (Envelope& each : chunks) (each.peer == source->second ? up : down).push_back(std::move(each));
  return true;
}

void Relay::from_above(Envelope envelope, Seconds now, Mail& up, Mail& down) {
  time_cut_off_ = now - cache_time(now);
  heard_at_ = now;
  now = cache_time(now);
  if (envelope.peer == id_) {
    if (std::holds_alternative<Chunk>(envelope.message)) cache_.receive(envelope, now, down);
    return;
  }
  if (std::holds_alternative<GetChunk>(envelope.message) && serve_rising(envelope, now, up, down)) return;
  // What the server still orders stays in the cache, for groups that join later.
  if (const auto* order = std::get_if<GroupOrder>(&envelope.message)) {
    const auto renew = [&](const BlobRef& blob, Seconds time) {
      if (cache_.knows(blob)) cache_.keep(blob, id_, now + time);
      if (yielded_by_.contains(blob)) rising_.keep(blob, yielded_by_[blob], now + time);
    };
    for (const BlobRef& blob : order->job.blobs) renew(blob, tuning_.lease);
    if (order->task) renew(order->task->input, tuning_.patience);
    if (order->step)
      for (const StepInput& input : order->step->inputs) renew(input.piece, tuning_.patience);
  }
  down.push_back(std::move(envelope));
}

void Relay::from_below(Envelope envelope, Seconds now, Mail& up, Mail& down) {
  now = cache_time(now);
  if (serve_rising(envelope, now, up, down)) return;
  if (const auto* report = std::get_if<GroupReport>(&envelope.message); report != nullptr && report->answer)
    for (const BlobRef& piece : report->answer->pieces)
      if (piece.size > tuning_.enclosed_bytes && (rising_.knows(piece) || has_room_for(piece))) {
        rising_.keep(piece, envelope.peer, now + tuning_.patience);
        yielded_by_[piece] = envelope.peer;
      }
  const auto* request = std::get_if<GetChunk>(&envelope.message);
  if (request != nullptr && (cache_.knows(request->blob) || has_room_for(request->blob))) {
    cache_.keep(request->blob, id_, now + 3 * tuning_.patience);
    cache_.receive(envelope, now, down);
  } else {
    up.push_back(std::move(envelope));
  }
}

void Relay::advance(Seconds now, Mail& up, Mail& down) {
  if (heartbeats_.is_due(Signal::kAlive, now, tuning_.heartbeat))
    up.push_back({id_, TunnelReport{host_, cache_.bytes() + rising_.bytes(),
                                    cache_.served_bytes() + rising_.served_bytes()}});
  cache_.advance(cache_time(now), up);
  rising_.advance(cache_time(now), down);
  std::erase_if(yielded_by_, [&](const auto& entry) { return !rising_.knows(entry.first); });
}

}  // namespace sigmaq
