#include "master/remote/master_client.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/protocol/codec.h"

namespace sigmaq {

NamedJob::NamedJob(JobDefinition job) : spec{0, job.kind, {}} {
  for (Bytes& blob : job.blobs)
    spec.blobs.push_back(BlobRef::of(blobs.emplace_back(Buffer::adopt(std::move(blob))).view));
}

MasterClient::MasterClient(PeerId id, std::string host, std::string_view title, const Tuning& tuning)
    : id_(id), tuning_(tuning), store_(tuning) {
  report_.host = std::move(host);
  report_.title = printable(title);
}

void MasterClient::receive(const Envelope& envelope, Seconds now, Mail& out) {
  store_.receive(envelope, now, out);
  const auto* order = std::get_if<MasterOrder>(&envelope.message);
  if (order == nullptr) return;
  for (const std::string& trouble : order->troubles)
    if (std::ranges::count(order_.troubles, trouble) == 0) notes_.push_back(trouble);
  if (!order->failure.empty() && order->job == report_.job.id) {
    // A master that computes can do without the server's help.
    if (report_.threads == 0) failure_ = order->failure;
    if (report_.threads != 0 && order->failure != order_.failure) notes_.push_back(order->failure);
  }
  if (steps_ && order->job == report_.job.id && (order->step || order->queued || !order->failure.empty()))
    steps_->hear(order->step.value_or(StepNews()), now);
  order_ = *order;
  ordered_at_ = now;
}

void MasterClient::advance(Seconds now, Mail& out) {
  for (const BlobRef& blob : report_.job.blobs) store_.keep(blob, id_, now);
  if (!round_is_done()) store_.keep(report_.round.input, id_, now);
  for (const Offer& offer : order_.offers)
    if (is_usable(offer) && has_right_size(offer)) store_.keep(offer.result, id_, now);
  if (report_.stream) advance_stream(now);
  if (steps_) {
    steps_->keep_blobs(now);
    if (report_.step != steps_->spec()) report_.step = steps_->spec();
  }
  if (reports_.is_due(report_, now, tuning_.heartbeat)) {
    MasterReport numbered = report_;
    numbered.sequence = ++sequence_;
    // The server may take units that we have for missing ones, but not the other way round.
    if (auto& ranges = numbered.round.missing.ranges; ranges.size() > kMostListItems) {
      ranges[kMostListItems - 1].last = ranges.back().last;
      ranges.resize(kMostListItems);
    }
    out.push_back({id_, std::move(numbered)});
    store_.enclose(report_.round.input, out.back());
    if (report_.step) {
      store_.enclose(report_.step->program, out.back());
      for (const auto& [piece, holder] : report_.step->inputs)
        if (holder == id_) store_.enclose(piece, out.back());
    }
  }
  store_.advance(now, out);
}

void MasterClient::start_job(JobSpec job, std::vector<Buffer> blobs, std::uint32_t threads) {
  for (std::size_t index = 0; index < blobs.size(); ++index)
    store_.put(job.blobs[index], std::move(blobs[index]));
  report_.job = std::move(job);
  report_.threads = threads;
  report_.round = {};
  report_.activity = {};
  report_.stream.reset();
  report_.step.reset();
  steps_.reset();
  failure_.clear();
}

void MasterClient::set_seconds_left(std::optional<Seconds> seconds) {
  report_.seconds_left = seconds && *seconds >= 0 && *seconds < 1e12 ? seconds : std::nullopt;
}

bool MasterClient::works_alone(Seconds now) const {
  return report_.threads != 0 && (!server_answers(now) || order_.helpers == 0 || !order_.failure.empty());
}

void MasterClient::open_round(std::vector<std::uint64_t> result_offsets, const BlobRef& input, Buffer data) {
  const auto units = std::uint32_t(result_offsets.size() - 1);
  report_.round = {report_.round.number + 1, units, input, result_offsets.back(), UnitSet::all(units)};
  result_offsets_ = std::move(result_offsets);
  store_.put(input, std::move(data));
}

void MasterClient::open_private_round(std::uint32_t units) {
  report_.round = {report_.round.number + 1, units, {}, 0, {}};
  report_.activity = {
      Phase::kRunning, {++own_task_ids_, report_.job.id, report_.round.number, {0, units}, {}}, {}};
}

bool MasterClient::is_usable(const Offer& offer) const {
  return is_needed(offer.task) && std::ranges::count(report_.distrusted, offer.group) == 0;
}

bool MasterClient::has_right_size(const Offer& offer) const {
  return offer.result.size ==
         result_offsets_[offer.task.units.last] - result_offsets_[offer.task.units.first];
}

MasterClient::Compute MasterClient::begin(const Task& task) {
  report_.activity = {Phase::kRunning, task, {}};
  computing_ = report_.round.missing.within(task.units).ranges.front();
  return {computing_};
}

std::optional<MasterClient::Chore> MasterClient::next_chore(Seconds now) {
  const RoundSpec& round = report_.round;
  if (round_is_done()) return std::nullopt;
  while (!order_.offers.empty() && !is_usable(order_.offers.back())) order_.offers.pop_back();
  for (std::size_t index = order_.offers.size(); index-- > 0;) {
    const Offer& offer = order_.offers[index];
    if (!is_usable(offer)) continue;
    if (!has_right_size(offer)) {
      reject(offer.group, offer.host);
    } else if (const Buffer* data = store_.find(offer.result)) {
      return Check{offer, *data};
    }
  }
  if (report_.threads != 0 && order_.task && is_needed(*order_.task)) return begin(*order_.task);
  if (works_alone(now))
    return begin({++own_task_ids_, report_.job.id, round.number, round.missing.ranges.front(), round.input});
  return std::nullopt;
}

void MasterClient::computed() {
  report_.round.missing.remove(computing_);
  report_.activity.phase = Phase::kDone;
}

UnitSet MasterClient::accept(const Offer& offer) {
  UnitSet taken = report_.round.missing.within(offer.task.units);
  report_.round.missing.remove(offer.task.units);
  return taken;
}

void MasterClient::distrust(PeerId group, std::string_view whereabouts) {
  constexpr std::size_t kMostWrongGroups = 3;
  report_.distrusted.push_back(group);
  if (report_.distrusted.size() >= kMostWrongGroups)
    failure_ =
        fmt::format("{} slave groups have returned wrong results{}", report_.distrusted.size(), whereabouts);
}

void MasterClient::reject(PeerId group, const std::string& host) {
  distrust(group, ", the last of them on " + host);
  notes_.push_back(
      fmt::format("a slave group on {} returned a wrong result, which is computed again elsewhere", host));
}

std::vector<HolderNews> MasterClient::usable_groups(Seconds now) const {
  if (!steps_ || !server_answers(now)) return {};
  std::vector<HolderNews> groups = steps_->news().value_or(StepNews()).groups;
  std::erase_if(groups, [&](const HolderNews& group) {
    return group.seats.empty() || std::ranges::count(report_.distrusted, group.id) != 0;
  });
  return groups;
}

bool MasterClient::must_go_on_alone(Seconds now) const {
  const auto is_a_group = [&](const Holding& holding) { return holding.holder != id_; };
  return steps_ && report_.threads != 0 && now - ordered_at_.value_or(0) > tuning_.lease / 2 &&
         std::ranges::any_of(steps_->spec().holders, is_a_group);
}

void MasterClient::set_stream_start(const BlobRef& start, Buffer data) {
  if (!report_.stream) report_.stream = StreamSpec();
  report_.stream->start = start;
  store_.put(start, std::move(data));
}

void MasterClient::set_progress(std::string_view progress) { report_.stream->progress = printable(progress); }

bool MasterClient::is_awaited(const Delivery& delivery) const {
  const auto latest = stored_.find(delivery.group);
  return delivery.batch.job == report_.job.id &&
         std::ranges::count(report_.distrusted, delivery.group) == 0 &&
         (latest == stored_.end() || latest->second < delivery.batch.number);
}

void MasterClient::advance_stream(Seconds now) {
  store_.keep(report_.stream->start, id_, now);
  report_.stream->receipts.clear();
  for (const Delivery& delivery : order_.stream.deliveries) {
    if (is_awaited(delivery)) {
      store_.keep(delivery.batch.data, id_, now);
    } else if (const auto latest = stored_.find(delivery.group); latest != stored_.end()) {
      report_.stream->receipts.push_back({latest->first, latest->second});
    }
  }
}

std::vector<MasterClient::Arrival> MasterClient::arrivals() const {
  std::vector<Arrival> arrivals;
  for (const Delivery& delivery : order_.stream.deliveries)
    if (const Buffer* data = store_.find(delivery.batch.data); data != nullptr && is_awaited(delivery))
      arrivals.push_back({delivery, *data});
  return arrivals;
}

bool MasterClient::is_drained(Seconds now) const {
  return !report_.stream->open &&
         (!server_answers(now) || order_.queued ||
          (order_.job == report_.job.id && (order_.stream.drained || !order_.failure.empty())));
}

std::string MasterClient::reason_to_wait(Seconds now) const {
  if (!server_answers(now) || order_.helpers != 0) return "";
  if (order_.queued) return "waiting for an earlier job on the task server to end";
  return "waiting for a slave group: none is ready, and all work is left to slaves";
}

}  // namespace sigmaq
