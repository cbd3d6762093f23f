#include "slave/group_client.h"

#include <fmt/format.h>

#include "common/jobs/job.h"
#include "common/protocol/codec.h"

namespace sigmaq {

GroupClient::GroupClient(PeerId id, std::string host, std::uint32_t ranks, std::uint32_t threads,
                         std::uint64_t memory, const Tuning& tuning)
    : id_(id), memory_(memory), tuning_(tuning), store_(tuning), forwarder_(tuning) {
  report_.host = std::move(host);
  report_.ranks = ranks;
  report_.threads = threads;
  report_.seats = {{int(threads), memory}};
}

void GroupClient::set_seats(std::vector<Resources> seats) {
  seats.resize(std::min(seats.size(), kMostListItems));
  report_.seats = std::move(seats);
}

void GroupClient::receive(const Envelope& envelope, Seconds now, Mail& out) {
  if (const auto* order = std::get_if<GroupOrder>(&envelope.message)) {
    // A late order would drop pieces that only this group has.
    if (order->job.id == order_.job.id && order_.step &&
        (!order->step || order->step->number < order_.step->number))
      return;
    const bool was_cut_off = now - std::exchange(ordered_at_, now) > tuning_.patience;
    // A restarted server names no job until the master is back, and the worker's index is still good.
    if (order->job.id != 0 || was_cut_off) job_ordered_at_ = now;
    if (order->job.id != 0 || now - job_ordered_at_ > tuning_.lease) order_ = *order;
    order_.task = order->task;
    if (order->stream && forwarder_.confirm(order->stream->stored)) ++report_.tasks_done;
  }
  store_.receive(envelope, now, out);
}

bool GroupClient::is_ready_for_order() const {
  return report_.job == order_.job.id && report_.prepared && report_.refusal.empty();
}

bool GroupClient::has_new_task() const {
  const Activity& activity = report_.activity;
  return order_.task && order_.task->job == order_.job.id &&
         (activity.task != *order_.task || activity.phase <= Phase::kFetching);
}

bool GroupClient::has_new_step() const {
  return order_.step && order_.step->program.size != 0 &&
         (report_.job != order_.job.id || order_.step->number > begun_step_);
}

// Its own pieces stay until the next step, because others may still be fetching them.
void GroupClient::keep_step(Seconds now) {
  if (report_.answer) {
    store_.keep(report_.answer->result, id_, now);
    for (const BlobRef& piece : report_.answer->pieces) store_.keep(piece, id_, now);
  }
  if (!order_.step) return;
  const bool fetches = has_new_step() && bytes_ordered() <= memory_;
  if (fetches) store_.keep(order_.step->program, id_, now);
  for (const auto& [piece, holder] : order_.step->inputs)
    if (holder == id_ ? store_.find(piece) != nullptr : fetches) store_.keep(piece, id_, now);
}

std::optional<GroupClient::Chore> GroupClient::next_step() {
  const StepOrder& step = order_.step.value();
  const Buffer* program = store_.find(step.program);
  if (program == nullptr) return std::nullopt;
  TakeStep chore{*program, {}};
  for (const auto& [piece, holder] : step.inputs) {
    if (const Buffer* data = store_.find(piece)) {
      chore.pieces.push_back(*data);
    } else if (holder == id_) {
      report_.answer = {begun_step_ = step.number, {}, {}, "it has lost its rows of the vectors"};
      return std::nullopt;
    }
  }
  if (chore.pieces.size() < step.inputs.size()) return std::nullopt;
  begun_step_ = step.number;
  takes_step_ = true;
  return chore;
}

bool GroupClient::needs_input() const {
  return report_.job != order_.task->job || begun_round_ != order_.task->round;
}

bool GroupClient::should_stream() const {
  const std::size_t most_held = report_.streaming ? tuning_.backlog_bytes : tuning_.backlog_bytes / 2;
  return order_.stream && order_.stream->open && !leaving_since_ &&
         forwarder_.bytes_of(order_.job.id) <= most_held;
}

std::uint64_t GroupClient::bytes_ordered() const {
  std::uint64_t bytes = order_.task ? order_.task->input.size : 0;
  if (order_.stream) bytes += order_.stream->start.size;
  if (order_.step) bytes += order_.step->program.size;
  for (const BlobRef& blob : order_.job.blobs) bytes += blob.size;
  return bytes;
}

void GroupClient::advance(Seconds now, Mail& out) {
  Activity& activity = report_.activity;
  if (activity.phase == Phase::kFetching) activity = {};
  if (activity.phase != Phase::kRunning && has_new_task()) activity = {Phase::kFetching, *order_.task, {}};

  const bool fits = bytes_ordered() <= memory_;
  if (fits && report_.job != order_.job.id)
    for (const BlobRef& blob : order_.job.blobs) store_.keep(blob, id_, now);
  if (fits && has_new_task() && needs_input()) store_.keep(order_.task->input, id_, now);
  for (const Piece& piece : activity.pieces) store_.keep(piece.result, id_, now);
  if (fits && should_stream() && !report_.streaming) store_.keep(order_.stream->start, id_, now);
  keep_step(now);
  report_.batch = forwarder_.publish(store_);
  if (report_.batch) store_.keep(report_.batch->data, id_, now);
  advanced_at_ = now;

  // That a task with no input to fetch has begun is not worth a message: small tasks come by the thousand.
  const bool is_under_way = activity.phase == Phase::kFetching || activity.phase == Phase::kRunning;
  const bool can_wait = is_under_way && activity.pieces.empty() &&
                        activity.task.input.size <= tuning_.enclosed_bytes && report_.refusal.empty();
  if (reports_.is_due(report_, now, tuning_.heartbeat, can_wait)) {
    GroupReport numbered = report_;
    numbered.sequence = ++sequence_;
    out.push_back({id_, std::move(numbered)});
    for (const Piece& piece : activity.pieces) store_.enclose(piece.result, out.back());
    if (report_.batch) store_.enclose(report_.batch->data, out.back());
    if (report_.answer && order_.step && report_.answer->number == order_.step->number)
      store_.enclose(*report_.answer, out.back());
  }
  store_.advance(now, out);
}

std::optional<GroupClient::Chore> GroupClient::next_stream_chore() {
  const bool is_wanted = should_stream() && is_ready_for_order();
  if (report_.streaming) {
    stream_ends_ = !is_wanted;
    if (is_wanted && advanced_at_ - collected_at_ < 2 * tuning_.heartbeat) return std::nullopt;
    collected_at_ = advanced_at_;
    return Collect{stream_ends_};
  }
  const Buffer* start = is_wanted ? store_.find(order_.stream->start) : nullptr;
  if (start == nullptr) return std::nullopt;
  forwarder_.begin(report_.job);
  report_.streaming = true;
  collected_at_ = advanced_at_;
  return OpenStream{*start, derived_id(id_, ++streams_opened_)};
}

std::optional<GroupClient::Chore> GroupClient::next_chore() {
  if (auto chore = next_stream_chore(); chore || report_.streaming) return chore;
  // The old worker goes first: two may not fit in memory.
  if (report_.job != order_.job.id && report_.job != 0) {
    report_.job = 0;
    report_.prepared = false;
    report_.refusal.clear();
    report_.activity = {};
    report_.answer.reset();
    return Release{};
  }
  if (order_.job.id != 0 && bytes_ordered() > memory_ && report_.refusal.empty()) {
    report_.job = order_.job.id;
    report_.refusal = fmt::format("the job's data takes {}, and the node allows {}",
                                  format_bytes(double(bytes_ordered())), format_bytes(double(memory_)));
  }
  if (report_.job != order_.job.id) {
    Prepare chore{order_.job.kind, {}};
    for (const BlobRef& blob : order_.job.blobs) {
      if (store_.find(blob) == nullptr) return std::nullopt;
      chore.blobs.push_back(*store_.find(blob));
    }
    report_.job = order_.job.id;
    begun_round_ = begun_step_ = 0;
    failures_in_a_row_ = 0;
    return chore;
  }
  if (report_.activity.phase == Phase::kRunning) return Run{std::nullopt, next_piece()};
  if (is_ready_for_order() && has_new_step()) return next_step();
  if (!is_ready_for_order() || !has_new_task()) return std::nullopt;
  std::optional<Buffer> input;
  if (needs_input()) {
    if (store_.find(order_.task->input) == nullptr) return std::nullopt;
    input = *store_.find(order_.task->input);
  }
  begun_round_ = order_.task->round;
  report_.activity = {Phase::kRunning, *order_.task, {}};
  return Run{std::move(input), next_piece()};
}

UnitRange GroupClient::next_piece() const {
  const Activity& activity = report_.activity;
  return part_of(activity.task.units, activity.pieces.size(), activity.pieces.size() + 1,
                 activity.task.pieces);
}

void GroupClient::prepared() { report_.prepared = true; }

void GroupClient::finished(const BlobRef& result, Buffer data) {
  store_.put(result, std::move(data));
  Activity& activity = report_.activity;
  activity.pieces.push_back({next_piece(), result});
  if (activity.pieces.size() < activity.task.pieces) return;
  activity.phase = Phase::kDone;
  ++report_.tasks_done;
  failures_in_a_row_ = 0;
}

void GroupClient::collected(Bytes parcel) {
  forwarder_.add(std::move(parcel));
  report_.streaming = !stream_ends_;
}

// This does not forgive earlier failures: a shard that fails does so at the same step of every attempt.
void GroupClient::answered(const NamedBlob& result, const std::vector<NamedBlob>& pieces) {
  takes_step_ = false;
  Answer answer{begun_step_, result.name, {}, {}};
  store_.put(result.name, result.data);
  for (const NamedBlob& piece : pieces) {
    store_.put(piece.name, piece.data);
    answer.pieces.push_back(piece.name);
  }
  report_.answer = std::move(answer);
  ++report_.tasks_done;
}

bool GroupClient::leave(Seconds now) {
  leaving_since_ = leaving_since_.value_or(now);
  const bool holds_work = report_.streaming || forwarder_.bytes_of(order_.job.id) != 0;
  return !holds_work || now - job_ordered_at_ > tuning_.patience || now - *leaving_since_ > tuning_.lease;
}

void GroupClient::failed(std::string_view error) {
  constexpr int kMostFailuresInARow = 3;
  // A stream is not tried again: one that went on only when it was lucky would not sample fairly.
  const bool was_streaming = std::exchange(report_.streaming, false);
  const std::string cause = printable(error.empty() ? "an error with no message" : error);
  if (std::exchange(takes_step_, false)) report_.answer = {begun_step_, {}, {}, cause};
  if (report_.prepared) report_.activity.phase = Phase::kFailed;
  begun_round_ = 0;
  if (!report_.prepared || was_streaming || ++failures_in_a_row_ >= kMostFailuresInARow)
    report_.refusal = cause;
}

}  // namespace sigmaq
