#include "taskserver/queue.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "common/support/resources.h"

namespace sigmaq {
namespace {

std::uint64_t bytes_needed(const MasterReport& report, const Tuning& tuning) {
  std::uint64_t bytes = report.round.input.size + report.round.result_bytes;
  if (report.stream) bytes += report.stream->start.size + 2 * tuning.batch_bytes;
  if (report.step) bytes += 2 * report.step->bytes_of_pieces;
  for (const BlobRef& blob : report.job.blobs) bytes += blob.size;
  return bytes;
}

void note_contact(auto& peer, const Envelope& envelope, Seconds now) {
  peer.id = envelope.peer;
  peer.heard_at = now;
  peer.traffic = envelope.traffic;
}

PeerStatus peer_status(const auto& peer, Seconds now) {
  return {peer.id, peer.report.host, now - peer.heard_at, peer.traffic};
}

}  // namespace

Queue::Queue(std::uint64_t first_task_id, std::uint64_t memory, const Tuning& tuning)
    : next_task_id_(first_task_id), memory_(memory), tuning_(tuning), store_(tuning) {}

void Queue::receive(const Envelope& envelope, Seconds now, Mail& out) {
  const Message& message = envelope.message;
  store_.receive(envelope, now, out);
  if (const auto* report = std::get_if<GroupReport>(&message)) return hear(envelope, *report, now);
  if (const auto* report = std::get_if<MasterReport>(&message)) return hear(envelope, *report, now);
  if (const auto* goodbye = std::get_if<Goodbye>(&message)) return hear(envelope, *goodbye);
  if (const auto* report = std::get_if<TunnelReport>(&message)) {
    if (tunnels_.size() >= kMostListItems && !tunnels_.contains(envelope.peer)) return;
    Tunnel& tunnel = tunnels_[envelope.peer];
    note_contact(tunnel, envelope, now);
    tunnel.report = *report;
  }
}

void Queue::hear(const Envelope& envelope, const MasterReport& report, Seconds now) {
  auto master = std::ranges::find(masters_, envelope.peer, &Master::id);
  if (master == masters_.end()) {
    if (masters_.size() >= kMostMasters || groups_.contains(envelope.peer)) return;
    master = masters_.emplace(masters_.end());
  }
  if (report.sequence <= master->report.sequence && master->id != 0) return;
  if (report.job.id != master->report.job.id) {
    master->job_start = now;
    notes_.push_back(fmt::format("job '{}' came from {}", report.title, report.host));
  }
  note_contact(*master, envelope, now);
  master->report = report;
  master->connected = true;
}

void Queue::hear(const Envelope& envelope, const GroupReport& report, Seconds now) {
  const bool is_new = !groups_.contains(envelope.peer);
  if (is_new && std::ranges::count(masters_, envelope.peer, &Master::id) != 0) return;
  Group& group = groups_[envelope.peer];
  if (!is_new && report.sequence <= group.report.sequence) return;
  if (is_new)
    notes_.push_back(fmt::format("a group on {} joined: {} ranks, {} threads in all", report.host,
                                 report.ranks, report.threads));
  note_contact(group, envelope, now);
  group.report = report;
  if (scheduler_) scheduler_->update(group.id, report);
  if (collector_) collector_->update(group.id, report, now);
  if (switchboard_) switchboard_->update(group.id, report, now);
}

void Queue::hear(const Envelope& envelope, const Goodbye& goodbye) {
  drop_group(envelope.peer, goodbye.lost ? "lost its connection" : "left", goodbye.lost);
  tunnels_.erase(envelope.peer);
  const auto master = std::ranges::find(masters_, envelope.peer, &Master::id);
  if (master == masters_.end()) return;
  // A master that has only lost its link keeps its place and its data until its lease ends.
  master->connected = false;
  if (goodbye.lost) return;
  if (master->report.job.id != 0) notes_.push_back(fmt::format("job '{}' ended", master->report.title));
  masters_.erase(master);
}

void Queue::drop_group(PeerId group, const char* why, bool crashed) {
  const auto place = groups_.find(group);
  if (place == groups_.end()) return;
  notes_.push_back(fmt::format("a group on {} {}", place->second.report.host, why));
  groups_lost_ += crashed ? 1 : 0;
  groups_.erase(place);
  if (scheduler_) scheduler_->remove(group, crashed);
  if (collector_) collector_->remove(group);
  if (switchboard_) switchboard_->remove(group);
}

void Queue::drop_silent_peers(Seconds now) {
  const auto is_silent = [&](const auto& peer) { return now - peer.heard_at > tuning_.lease; };
  for (auto place = groups_.begin(); place != groups_.end();) {
    const Group& group = place++->second;
    if (!is_silent(group)) continue;
    ++groups_lost_;
    drop_group(group.id, "fell silent", false);
  }
  std::erase_if(tunnels_, [&](const auto& entry) { return is_silent(entry.second); });
  std::erase_if(masters_, [&](const Master& master) {
    if (is_silent(master)) notes_.push_back(fmt::format("job '{}' lost its master", master.report.title));
    return is_silent(master);
  });
}

const Queue::Master* Queue::active_master() const {
  const auto master = std::ranges::find_if(masters_, [&](const Master& candidate) {
    return candidate.connected && candidate.report.job.id != 0 &&
           bytes_needed(candidate.report, tuning_) <= memory_;
  });
  return master == masters_.end() ? nullptr : &*master;
}

void Queue::choose_job(Seconds now) {
  const Master* master = active_master();
  if (master == nullptr || !master->report.stream) collector_.reset();
  if (master == nullptr || !master->report.step) switchboard_.reset();
  if (master == nullptr) return scheduler_.reset();
  // An open-ended job keeps its id when its master is started again.
  if (!scheduler_ || scheduler_->job() != master->report.job.id || scheduler_->master() != master->id) {
    collector_.reset();
    switchboard_.reset();
    scheduler_.emplace(master->id, master->report.job.id, next_task_id_ += std::uint64_t(1) << 32, tuning_);
    for (const auto& [id, group] : groups_) scheduler_->update(id, group.report);
  }
  scheduler_->update(master->report, now);
  if (master->report.step) {
    if (!switchboard_) {
      switchboard_.emplace(master->id, master->report.job.id, now, tuning_);
      for (const auto& [id, group] : groups_) switchboard_->update(id, group.report, now);
    }
    switchboard_->update(*master->report.step, now);
  }
  if (!master->report.stream) return;
  if (!collector_) {
    collector_.emplace(master->report.job.id, memory_, now, tuning_);
    for (const auto& [id, group] : groups_) collector_->update(id, group.report, now);
  }
  collector_->update(master->report);
}

void Queue::keep_blobs(const Master& master, Seconds now) {
  if (groups_.empty()) return;
  for (const BlobRef& blob : master.report.job.blobs) store_.keep(blob, master.id, now);
  if (!master.report.round.missing.empty()) store_.keep(master.report.round.input, master.id, now);
  if (master.report.stream) store_.keep(master.report.stream->start, master.id, now);
}

void Queue::order_group(Group& group, const Master* active, Seconds now, Mail& out) {
  const Assignment assignment =
      active == nullptr
          ? Assignment()
          : Assignment(scheduler_->job(), scheduler_->task_of(group.id),
                       collector_ ? std::optional(collector_->order_for(group.id)) : std::nullopt,
                       switchboard_ ? std::optional(switchboard_->order_for(group.id)) : std::nullopt);
  if (!group.orders.is_due(assignment, now, tuning_.heartbeat)) return;
  const auto& [job, task, stream, step] = assignment;
  out.push_back(
      {group.id, GroupOrder{active == nullptr ? JobSpec() : active->report.job, task, stream, step}});
  if (step && (!group.report.answer || group.report.answer->number != step->number)) {
    store_.enclose(step->program, out.back());
    for (const auto& [piece, holder] : step->inputs)
      if (holder != group.id) store_.enclose(piece, out.back());
  }
  if (task) store_.enclose(task->input, out.back());
}

MasterOrder Queue::order_for(const Master& master, const Master* active, Seconds now) const {
  MasterOrder order;
  order.job = master.report.job.id;
  if (&master == active) {
    scheduler_->fill(order);
    if (collector_) order.stream = collector_->news();
    if (switchboard_)
      order.step = switchboard_->news([&](PeerId group) { return scheduler_->is_usable(group); }, now);
  } else if (bytes_needed(master.report, tuning_) > memory_) {
    order.failure = fmt::format("the job needs {} on the task server, whose memory limit is {}",
                                format_bytes(double(bytes_needed(master.report, tuning_))),
                                format_bytes(double(memory_)));
  } else {
    order.queued = active != nullptr;
    order.helpers = order.queued ? 0 : groups_.size();
  }
  order.stream.stopping = stopping_;
  return order;
}

void Queue::order_master(Master& master, const Master* active, Seconds now, Mail& out) {
  MasterOrder order = order_for(master, active, now);
  const bool can_wait = &master == active && switchboard_ && switchboard_->awaits_answers();
  if (!master.orders.is_due(order, now, tuning_.heartbeat, can_wait)) return;
  Envelope envelope{master.id, {}};
  for (const Offer& offer : order.offers) store_.enclose(offer.result, envelope);
  for (const Delivery& delivery : order.stream.deliveries) store_.enclose(delivery.batch.data, envelope);
  if (order.step)
    for (const HolderNews& group : order.step->groups)
      if (group.answer) store_.enclose(*group.answer, envelope);
  envelope.message = std::move(order);
  out.push_back(std::move(envelope));
}

void Queue::advance(Seconds now, Mail& out) {
  drop_silent_peers(now);
  choose_job(now);
  const Master* active = active_master();
  if (active != nullptr) {
    keep_blobs(*active, now);
    scheduler_->advance(store_, now);
    if (collector_) collector_->advance(store_, now);
    if (switchboard_)
      for (const PeerId group : switchboard_->advance(store_, now))
        scheduler_->stop_using(group, "its result has the wrong hash");
  }
  for (auto& [id, group] : groups_) order_group(group, active, now, out);
  for (Master& master : masters_) {
    if (!master.connected) {
      if (active == nullptr && bytes_needed(master.report, tuning_) <= memory_ && &master == masters_.data())
        keep_blobs(master, now);
      continue;
    }
    order_master(master, active, now, out);
  }
  for (auto& [id, tunnel] : tunnels_)
    if (tunnel.orders.is_due(Signal::kAlive, now, tuning_.heartbeat)) out.push_back({id, Signal::kAlive});
  store_.advance(now, out);
}

Status Queue::status(Seconds now) const {
  constexpr std::array kPhaseNames = {"idle", "fetching", "running", "idle", "idle"};
  Status status;
  const Master* active = active_master();
  for (const Master& master : masters_) {
    const MasterReport& report = master.report;
    if (report.job.id == 0) continue;
    JobStatus& job = status.jobs.emplace_back();
    job.master = peer_status(master, now);
    job.title = report.title;
    job.state = &master == active ? "running" : master.connected ? "queued" : "disconnected";
    job.round = report.round.number;
    job.units = report.round.units;
    job.units_queued = report.round.missing.count();
    const bool is_private = report.round.missing.empty() && report.activity.phase == Phase::kRunning;
    job.units_done = is_private ? 0 : job.units - job.units_queued;
    job.seconds = now - master.job_start;
    job.seconds_left = report.seconds_left;
    if (&master == active && scheduler_) scheduler_->fill(job, now);
    if (&master == active && switchboard_) switchboard_->fill(job);
    if (!report.stream) continue;
    job.stream = {report.stream->progress, report.threads};
    if (&master == active && collector_) job.stream->threads += collector_->news().threads;
  }
  for (const auto& [id, group] : groups_) {
    if (status.groups.size() == kMostListItems) break;
    GroupStatus& shown = status.groups.emplace_back();
    shown.peer = peer_status(group, now);
    shown.ranks = group.report.ranks;
    shown.threads = group.report.threads;
    shown.tasks_done = group.report.tasks_done;
    shown.state =
        group.report.streaming ? "streaming" : kPhaseNames.at(std::size_t(group.report.activity.phase));
    if (switchboard_) switchboard_->fill(shown);
    if (scheduler_) scheduler_->fill(shown);
  }
  for (const auto& [id, tunnel] : tunnels_)
    status.tunnels.push_back(
        {peer_status(tunnel, now), tunnel.report.cached_bytes, tunnel.report.served_bytes});
  status.group_count = groups_.size();
  status.groups_lost = groups_lost_;
  status.stored_bytes = store_.bytes();
  return status;
}

}  // namespace sigmaq
