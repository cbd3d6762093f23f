#include "taskserver/collector.h"

#include <algorithm>

namespace sigmaq {

Collector::Collector(JobId job, std::uint64_t memory, Seconds now, const Tuning& tuning)
    : job_(job),
      memory_(std::min<std::uint64_t>(memory, tuning.backlog_bytes)),
      begun_at_(now),
      tuning_(tuning) {}

void Collector::update(const MasterReport& report) {
  start_ = report.stream->start;
  open_ = report.stream->open;
  distrusted_ = report.distrusted;
  for (const Receipt& receipt : report.stream->receipts)
    if (const auto source = sources_.find(receipt.group); source != sources_.end())
      source->second.stored = std::max(source->second.stored, receipt.number);
}

void Collector::update(PeerId group, const GroupReport& report, Seconds now) {
  Source& source = sources_[group];
  source.threads = report.streaming && report.job == job_ ? report.threads : 0;
  const auto batch = report.batch && report.batch->job == job_ ? report.batch : std::nullopt;
  if (batch != source.batch) source.waiting_since = now;
  source.batch = batch;
}

bool Collector::is_distrusted(PeerId group) const { return std::ranges::count(distrusted_, group) != 0; }

void Collector::advance(BlobStore& store, Seconds now) {
  news_ = {};
  std::vector<std::pair<Seconds, PeerId>> waiting;
  bool has_more = false;  // further parcels may wait behind a batch that is stored
  for (const auto& [group, source] : sources_) {
    if (is_distrusted(group)) continue;
    news_.threads += source.threads;
    has_more |= source.threads != 0 || source.batch;
    if (source.batch && source.batch->number > source.stored)
      waiting.emplace_back(source.waiting_since, group);
  }
  // The groups of a restarted server need a moment to come back.
  news_.drained = !open_ && !has_more && now - begun_at_ > 1.5 * tuning_.heartbeat;

  std::ranges::sort(waiting);
  waiting.resize(std::min(waiting.size(), kMostListItems));
  std::uint64_t room = memory_;
  for (const auto& [since, group] : waiting) {
    Source& source = sources_.at(group);
    const BlobRef& data = source.batch->data;
    if (store.is_damaged(data)) source.waiting_since = now + tuning_.patience;
    if (source.waiting_since > now || data.size > room) continue;
    room -= data.size;
    store.keep(data, group, now);
    if (store.find(data) != nullptr) news_.deliveries.push_back({group, *source.batch});
  }
}

StreamOrder Collector::order_for(PeerId group) const {
  const auto source = sources_.find(group);
  return {start_, open_ && !is_distrusted(group), source == sources_.end() ? 0 : source->second.stored};
}

}  // namespace sigmaq
