#include "common/net/blob_store.h"

#include <algorithm>

namespace sigmaq {
namespace {

// Chunks on their way: enough to fill a long link, and few enough for the queues of a tunnel.
constexpr std::size_t kWindowOfOneBlob = 32;
constexpr std::size_t kWindowOfAllBlobs = 128;
constexpr std::size_t kMostParkedRequests = 1 << 16;

}  // namespace

BlobStore::Entry& BlobStore::entry_for(const BlobRef& blob) {
  const auto [place, is_new] = entries_.try_emplace(blob);
  if (is_new) bytes_ += blob.size;
  if (is_new && blob.size == 0) place->second.whole = Buffer();
  return place->second;
}

void BlobStore::keep(const BlobRef& blob, PeerId source, Seconds until) {
  Entry& entry = entry_for(blob);
  entry.until = std::max(entry.until, until);
  if (!entry.whole && std::ranges::count(entry.sources, source) == 0) entry.sources.push_back(source);
}

void BlobStore::put(const BlobRef& blob, Buffer data) {
  Entry& entry = entry_for(blob);
  entry.whole = std::move(data);
  entry.fetch = {};
}

const Buffer* BlobStore::find(const BlobRef& blob) const {
  const auto place = entries_.find(blob);
  return place != entries_.end() && place->second.whole ? &*place->second.whole : nullptr;
}

bool BlobStore::is_damaged(const BlobRef& blob) const {
  const auto place = entries_.find(blob);
  return place != entries_.end() && !place->second.whole && place->second.mismatches >= 2;
}

std::uint64_t BlobStore::chunk_count(const BlobRef& blob) const {
  return (blob.size + tuning_.chunk_bytes - 1) / tuning_.chunk_bytes;
}

std::size_t BlobStore::chunk_size(const BlobRef& blob, std::uint64_t index) const {
  return std::min(tuning_.chunk_bytes, blob.size - index * tuning_.chunk_bytes);
}

void BlobStore::enclose(const BlobRef& blob, Envelope& envelope) const {
  if (blob.size == 0 || blob.size > tuning_.enclosed_bytes) return;
  std::size_t bytes = blob.size;
  for (const Bytes& earlier : envelope.enclosed) bytes += earlier.size();
  if (bytes > kMostEnclosedInAll || envelope.enclosed.size() == kMostListItems) return;
  if (const Buffer* data = find(blob)) envelope.enclosed.emplace_back(data->view.begin(), data->view.end());
}

void BlobStore::enclose(const Answer& answer, Envelope& envelope) const {
  enclose(answer.result, envelope);
  for (const BlobRef& piece : answer.pieces) enclose(piece, envelope);
}

void BlobStore::receive(const Envelope& envelope, Seconds now, Mail& out) {
  for (const Bytes& bytes : envelope.enclosed)
    if (const BlobRef blob = BlobRef::of(bytes); find(blob) == nullptr) put(blob, Buffer::adopt(bytes));
  if (const auto* request = std::get_if<GetChunk>(&envelope.message)) serve(envelope.peer, *request, out);
  if (const auto* chunk = std::get_if<Chunk>(&envelope.message)) accept(*chunk, now, out);
}

void BlobStore::send_chunk(PeerId peer, const BlobRef& blob, std::uint64_t index, const Buffer& data,
                           Mail& out) {
  served_bytes_ += chunk_size(blob, index);
  out.push_back({peer, Chunk{blob, index, data.slice(index * tuning_.chunk_bytes, chunk_size(blob, index))}});
}

void BlobStore::serve(PeerId peer, const GetChunk& request, Mail& out) {
  const auto place = entries_.find(request.blob);
  if (place == entries_.end() || request.index >= chunk_count(request.blob)) return;
  Entry& entry = place->second;
  if (entry.whole) {
    send_chunk(peer, request.blob, request.index, *entry.whole, out);
  } else if (request.index < entry.fetch.next && !entry.fetch.awaited.contains(request.index)) {
    send_chunk(peer, request.blob, request.index, entry.fetch.buffer.shared, out);
  } else if (entry.fetch.parked.size() < kMostParkedRequests) {
    entry.fetch.parked.emplace(request.index, peer);
  }
}

void BlobStore::accept(const Chunk& chunk, Seconds now, Mail& out) {
  const auto place = entries_.find(chunk.blob);
  if (place == entries_.end()) return;
  Entry& entry = place->second;
  Fetch& fetch = entry.fetch;
  if (!fetch.awaited.contains(chunk.index) || chunk.data.view.size() != chunk_size(chunk.blob, chunk.index))
    return;
  if (fetch.buffer.bytes.empty()) fetch.buffer = WritableBuffer(chunk.blob.size);
  std::memcpy(&fetch.buffer.bytes[chunk.index * tuning_.chunk_bytes], chunk.data.view.data(),
              chunk.data.view.size());
  fetch.awaited.erase(chunk.index);
  fetch.progress_at = last_chunk_at_ = now;
  fetch.retries = 0;
  for (auto waiter = fetch.parked.lower_bound({chunk.index, 0});
       waiter != fetch.parked.end() && waiter->first == chunk.index; waiter = fetch.parked.erase(waiter))
    send_chunk(waiter->second, chunk.blob, chunk.index, fetch.buffer.shared, out);

  if (!fetch.awaited.empty() || fetch.next < chunk_count(chunk.blob)) return;
  if (hash_of(fetch.buffer.bytes) == chunk.blob.hash) {
    entry.whole = fetch.buffer.shared;
  } else {
    ++entry.mismatches;
  }
  fetch = {};
}

void BlobStore::request(const BlobRef& blob, Entry& entry, std::size_t window, Seconds now, Mail& out) {
  Fetch& fetch = entry.fetch;
  // While other chunks arrive, ours are probably queued behind them on a thin link, and asking again would
  // only thicken the queue. Not so for a small blob: while a stream's batches come, the link is never quiet.
  const bool link_is_busy = now - last_chunk_at_ < tuning_.patience && blob.size > tuning_.chunk_bytes / 2;
  const Seconds patience = link_is_busy ? 3 * tuning_.lease : tuning_.patience * (fetch.retries > 1 ? 2 : 1);
  bool again = !fetch.awaited.empty() && now - fetch.progress_at > patience;
  if (again) ++fetch.retries;
  // Two groups that ran one task hold the same blob, so a stalled transfer moves on to the other.
  const auto& sources = entry.sources;
  if (!sources.empty() && (again || std::ranges::count(sources, entry.source) == 0)) {
    entry.source = sources[fetch.retries % sources.size()];
    again = true;
  }
  if (again || fetch.awaited.empty()) fetch.progress_at = now;
  if (again)
    for (const std::uint64_t index : fetch.awaited) out.push_back({entry.source, GetChunk{blob, index}});
  for (; fetch.awaited.size() < window && fetch.next < chunk_count(blob); ++fetch.next) {
    fetch.awaited.insert(fetch.next);
    out.push_back({entry.source, GetChunk{blob, fetch.next}});
  }
}

void BlobStore::advance(Seconds now, Mail& out) {
  std::size_t fetching = 0;
  for (auto place = entries_.begin(); place != entries_.end();) {
    if (place->second.until < now) {
      bytes_ -= place->first.size;
      place = entries_.erase(place);
    } else {
      fetching += place++->second.whole ? 0 : 1;
    }
  }
  if (fetching == 0) return;
  const std::size_t window = std::clamp<std::size_t>(kWindowOfAllBlobs / fetching, 1, kWindowOfOneBlob);
  for (auto& [blob, entry] : entries_) {
    if (!entry.whole) request(blob, entry, window, now, out);
    entry.sources.clear();
  }
}

}  // namespace sigmaq
