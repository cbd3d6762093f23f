#pragma once

#include <deque>
#include <optional>

#include "common/net/blob_store.h"

namespace sigmaq {

// Holds the parcels of a group's stream until the master has stored them, and forms them into batches. They
// outlast the job, since its master may be started again.
class Forwarder {
 public:
  explicit Forwarder(const Tuning& tuning) : tuning_(tuning) {}

  // Drops what it holds of any other job.
  void begin(JobId job);
  void add(Bytes parcel);
  // The batch that is on its way. A new one is put into the store, where the caller keeps it.
  const std::optional<Batch>& publish(BlobStore& store);
  // Returns whether this receipt was the awaited one.
  bool confirm(std::uint64_t stored);

  std::uint64_t bytes_of(JobId job) const { return job == job_ ? bytes_ : 0; }

 private:
  Tuning tuning_;
  JobId job_ = 0;
  std::deque<Bytes> parcels_;
  std::optional<Batch> batch_;
  std::uint64_t batches_ = 0;
  std::uint64_t bytes_ = 0;  // of the parcels and the batch
};

}  // namespace sigmaq
