#pragma once

#include <map>
#include <set>
#include <utility>
#include <vector>

#include "common/protocol/messages.h"

namespace sigmaq {

// A blob that has been hashed, which is too slow to do under a session's lock.
struct NamedBlob {
  explicit NamedBlob(Bytes bytes) : data(Buffer::adopt(std::move(bytes))), name(BlobRef::of(data.view)) {}

  Buffer data;
  BlobRef name;
};

// Holds blobs, pulls the ones that it lacks, and serves each chunk as soon as it has it. The receiver asks
// for every chunk, so a transfer resumes after any loss and nobody is sent more than they can take.
// It has no socket and no clock.
class BlobStore {
 public:
  explicit BlobStore(const Tuning& tuning) : tuning_(tuning) {}

  // A blob is dropped by the first advance() after `until`. Meanwhile it is fetched from `source`.
  void keep(const BlobRef& blob, PeerId source, Seconds until);
  // Adds a whole blob, which lasts for as long as it is kept.
  void put(const BlobRef& blob, Buffer data);

  // Null until the blob is whole and has its hash.
  const Buffer* find(const BlobRef& blob) const;
  bool knows(const BlobRef& blob) const { return entries_.contains(blob); }
  // It has arrived twice with the wrong hash.
  bool is_damaged(const BlobRef& blob) const;
  std::uint64_t bytes() const { return bytes_; }
  std::uint64_t served_bytes() const { return served_bytes_; }

  // Adds the blob to the envelope if it is small and here.
  void enclose(const BlobRef& blob, Envelope& envelope) const;
  void enclose(const Answer& answer, Envelope& envelope) const;
  // Takes a Chunk, a GetChunk, and whatever another message encloses.
  void receive(const Envelope& envelope, Seconds now, Mail& out);
  void advance(Seconds now, Mail& out);

 private:
  struct Fetch {
    WritableBuffer buffer;
    std::set<std::uint64_t> awaited;  // the chunks before `next` that have not come
    std::uint64_t next = 0;
    Seconds progress_at = 0;
    int retries = 0;
    std::set<std::pair<std::uint64_t, PeerId>> parked;  // requests for chunks that have not come
  };
  struct Entry {
    std::optional<Buffer> whole;
    Fetch fetch;
    PeerId source = 0;
    std::vector<PeerId> sources;  // named since the last advance()
    Seconds until = 0;
    int mismatches = 0;
  };

  Entry& entry_for(const BlobRef& blob);
  std::uint64_t chunk_count(const BlobRef& blob) const;
  std::size_t chunk_size(const BlobRef& blob, std::uint64_t index) const;
  void send_chunk(PeerId peer, const BlobRef& blob, std::uint64_t index, const Buffer& data, Mail& out);
  void serve(PeerId peer, const GetChunk& request, Mail& out);
  void accept(const Chunk& chunk, Seconds now, Mail& out);
  void request(const BlobRef& blob, Entry& entry, std::size_t window, Seconds now, Mail& out);

  Tuning tuning_;
  std::map<BlobRef, Entry> entries_;
  Seconds last_chunk_at_ = 0;
  std::uint64_t bytes_ = 0;
  std::uint64_t served_bytes_ = 0;
};

}  // namespace sigmaq
