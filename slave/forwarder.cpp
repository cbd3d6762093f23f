#include "slave/forwarder.h"

#include <utility>

namespace sigmaq {

void Forwarder::begin(JobId job) {
  if (std::exchange(job_, job) == job) return;
  parcels_.clear();
  batch_.reset();
  bytes_ = 0;
}

void Forwarder::add(Bytes parcel) {
  bytes_ += parcel.size();
  if (!parcel.empty()) parcels_.push_back(std::move(parcel));
}

const std::optional<Batch>& Forwarder::publish(BlobStore& store) {
  if (batch_ || parcels_.empty()) return batch_;
  Bytes data;
  for (; !parcels_.empty() && data.size() < tuning_.batch_bytes; parcels_.pop_front())
    data.insert(data.end(), parcels_.front().begin(), parcels_.front().end());
  batch_ = Batch{job_, ++batches_, BlobRef::of(data)};
  store.put(batch_->data, Buffer::adopt(std::move(data)));
  return batch_;
}

bool Forwarder::confirm(std::uint64_t stored) {
  if (!batch_ || batch_->number != stored) return false;
  bytes_ -= batch_->data.size;
  batch_.reset();
  return true;
}

}  // namespace sigmaq
