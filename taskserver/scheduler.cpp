#include "taskserver/scheduler.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/protocol/codec.h"

namespace sigmaq {
namespace {

constexpr std::ptrdiff_t kMostCrashesOfOneUnit = 5;
constexpr std::size_t kMostTroublesShown = 16;

Offer offer_of(Task task, const Piece& piece, PeerId group, const std::string& host) {
  task.units = piece.units;
  return {task, piece.result, group, host};
}

}  // namespace

Scheduler::Scheduler(PeerId master, JobId job, std::uint64_t first_task_id, const Tuning& tuning)
    : master_(master), job_(job), next_task_id_(first_task_id), tuning_(tuning) {}

// A newcomer's threads are taken to be as fast as the others'.
Scheduler::Member& Scheduler::enrol(PeerId worker, const std::string& host, std::uint32_t threads) {
  if (const auto place = members_.find(worker); place != members_.end()) return place->second;
  Member& member = members_[worker];
  member.host = host;
  member.threads = threads;
  member.pace.speed = threads * speed_of_a_thread_;
  std::erase_if(crashes_, [&](const Crash& crash) { return crash.group == worker; });  // only its link died
  return member;
}

void Scheduler::update(const MasterReport& report, Seconds now) {
  // A restarted server first gives the groups time to come back with the tasks that they are running.
  if (round_.number == 0 && report.round.number > 1) hold_until_ = now + 1.5 * tuning_.heartbeat;
  if (report.round.number != round_.number) open_round();
  round_ = report.round;
  distrusted_ = report.distrusted;
  has_other_work_ = (report.stream && report.stream->open) || report.step;
  if (report.threads == 0) return;
  Member& master = enrol(master_, report.host, report.threads);
  master.prepared = true;
  master.activity = report.activity;
}

void Scheduler::update(PeerId group, const GroupReport& report) {
  Member& member = enrol(group, report.host, report.threads);
  member.prepared = report.job == job_ && report.prepared;
  member.activity = report.activity;
  if (report.job == job_ && member.trouble.empty()) member.trouble = report.refusal;
}

void Scheduler::remove(PeerId group, bool crashed) {
  const auto place = members_.find(group);
  if (place == members_.end()) return;
  const Member& member = place->second;
  // A group that was dead before it got its task is found out by that very order, at once.
  const bool had_begun =
      member.lease && (member.lease->begun_at || advanced_at_ - member.lease->start > tuning_.heartbeat / 2);
  if (crashed && had_begun && !member.lease->computed_at && is_needed(member.lease->task) &&
      crashes_.size() < kMostListItems)
    crashes_.push_back({group, member.host, member.lease->task.units});
  members_.erase(place);
}

void Scheduler::open_round() {
  constexpr double kSlowest = 1e-6;
  double fastest = 0, speeds = 0, threads = 0;
  for (const auto& [id, member] : members_) fastest = std::max(fastest, member.pace.speed);
  for (auto& [id, member] : members_) {
    if (member.lease && member.lease->task.round == round_.number && cost_is_measured_)
      member.lease->expected = expected_time(member);
    member.pace.speed = std::max(kSlowest, member.pace.speed / fastest);
    member.pace.share /= fastest;
    speeds += member.pace.speed;
    threads += member.threads;
  }
  if (fastest > 0) round_cost_ /= fastest;
  if (threads > 0) speed_of_a_thread_ = speeds / threads;
  cost_is_measured_ = false;
  dispatched_ = false;
  crashes_.clear();
}

// In the first round nobody is prepared yet, and those that are quickest must not take all the units.
bool Scheduler::can_work(const Member& member) const {
  return member.trouble.empty() && (member.prepared || round_.number <= 1);
}

Seconds Scheduler::expected_time(const Member& member) const {
  return round_cost_ > 0 ? round_cost_ * member.lease->fraction / member.pace.speed : tuning_.patience / 2;
}

void Scheduler::settle(PeerId worker, Member& member, BlobStore& store, Seconds now) {
  const Activity& activity = member.activity;
  if (member.trouble.empty() && std::ranges::count(distrusted_, worker) != 0)
    member.trouble = "it returned a wrong result";
  if (!member.trouble.empty()) return member.lease.reset();

  // Work from before a restart or a cut link is taken over as it stands.
  const bool has_work = activity.phase == Phase::kRunning || activity.phase == Phase::kDone;
  if (has_work && activity.task.id != member.settled_task && is_needed(activity.task) &&
      (!member.lease || (activity.phase == Phase::kRunning && member.lease->task != activity.task)))
    member.lease = Lease{activity.task, now, double(activity.task.units.size()) / round_.units};
  if (!member.lease) return;

  Lease& lease = *member.lease;
  const Phase phase = activity.task == lease.task ? activity.phase : Phase::kIdle;
  const bool has_begun = phase == Phase::kRunning || phase == Phase::kDone;
  if (has_begun && !lease.begun_at) lease.begun_at = now;
  if (phase == Phase::kDone && !lease.computed_at) lease.computed_at = now;
  const bool is_stored = has_begun && collect(worker, member, store, now);
  if (!member.trouble.empty()) return member.lease.reset();
  if (phase == Phase::kRunning) return;
  if (is_stored || phase == Phase::kFailed || !is_needed(lease.task))
    release(member, phase == Phase::kDone, now);
}

// Fetches the pieces that are done, and returns whether none of them is still to come.
bool Scheduler::collect(PeerId worker, Member& member, BlobStore& store, Seconds now) {
  const std::vector<Piece>& pieces = member.activity.pieces;
  std::size_t& stored = member.lease->pieces_stored;
  for (std::size_t index = stored; index < pieces.size(); ++index) {
    Offer offer = offer_of(member.lease->task, pieces[index], worker, member.host);
    if (is_needed(offer.task)) {
      if (offer.result.size > round_.result_bytes || store.is_damaged(offer.result)) {
        member.trouble = "its result has the wrong size or hash";
        return false;
      }
      store.keep(offer.result, worker, now);
      if (index != stored || store.find(offer.result) == nullptr) continue;
      offers_.push_back(std::move(offer));
    }
    if (index == stored) ++stored;
  }
  return stored >= pieces.size();
}

void Scheduler::judge_link(Member& member, Seconds now) const {
  const Lease& lease = *member.lease;
  if (!lease.timed || round_cost_ == 0) return;
  // No share is small enough for a group whose input takes longer than the others need for the whole round.
  const double others = speed_of_all_ - member.pace.speed;
  const Seconds wait = lease.begun_at.value_or(now) - lease.start;
  if (lease.measures_link && others > 0 && wait > std::max(round_cost_ / others, tuning_.heartbeat / 2))
    member.rest_until_round = round_.number + (member.rounds_of_rest *= 2);

  // In k pieces only 1/k of the way back is not hidden behind computing, but each piece has a fixed cost.
  constexpr double kFixedCostOfATask = 1.0 / 16;  // of a round
  if (!lease.computed_at || member.activity.pieces.empty()) return;
  const Seconds way_back = (now - *lease.computed_at) * lease.task.pieces;
  const bool is_long =
      way_back > tuning_.heartbeat / 2 && member.activity.pieces.back().result.size > tuning_.chunk_bytes;
  const double best =
      is_long ? std::sqrt(way_back * member.pace.speed / (kFixedCostOfATask * round_cost_)) : 1;
  const auto pieces = std::uint32_t(std::clamp<double>(best, 1, kMostPieces));
  if (pieces > member.pieces || 2 * pieces <= member.pieces) member.pieces = pieces;
}

// The first task to finish measures the round's cost, and the later ones their workers against it.
void Scheduler::release(Member& member, bool finished, Seconds now) {
  const Lease& lease = *member.lease;
  const Seconds taken = std::max(now - lease.start, 1e-6);
  const bool is_current = lease.task.round == round_.number;
  if (is_current && !cost_is_measured_) {
    if (finished && (lease.timed || round_cost_ == 0)) {
      round_cost_ = taken * member.pace.speed / lease.fraction;
      cost_is_measured_ = true;
    }
  } else if (const Seconds expected = is_current ? expected_time(member) : lease.expected;
             lease.timed && expected > 0 && (finished || taken > expected)) {
    member.pace.learn(expected / taken, lease.on_new_units);
  }
  if (finished) {
    const double from = lease.fraction * lease.task.units.first / lease.task.units.size();
    member.known_from = std::min(member.known_from, from);
    member.known_to = std::max(member.known_to, from + lease.fraction);
    member.units_per_second = lease.task.units.size() / taken;
  }
  judge_link(member, now);
  member.settled_task = lease.task.id;
  member.lease.reset();
}

UnitSet Scheduler::uncovered_units(Seconds now) const {
  constexpr double kStragglerFactor = 2;
  UnitSet units = round_.missing;
  for (const Offer& offer : offers_) units.remove(offer.task.units);
  for (const auto& [id, member] : members_) {
    if (!member.lease || !is_needed(member.lease->task)) continue;
    // The master cannot leave a task that it has begun, so a duplicate of it would save nothing.
    const bool is_punctual =
        now - member.lease->start < kStragglerFactor * expected_time(member) + tuning_.heartbeat / 2;
    if (is_punctual || id == master_) units.remove(member.lease->task.units);
  }
  return units;
}

std::vector<Scheduler::Member*> Scheduler::idle_members() {
  std::vector<Member*> idle;
  for (auto& [id, member] : members_)
    if (can_work(member) && !member.lease && member.activity.phase != Phase::kRunning)
      idle.push_back(&member);
  return idle;
}

void Scheduler::dispatch(Seconds now) {
  std::vector<Member*> idle = idle_members();
  if (idle.empty()) return;
  const UnitSet units = uncovered_units(now);
  if (units.empty()) return;
  const bool whole_round = !std::exchange(dispatched_, true) && units.count() == round_.units;
  const auto rests = [&](const Member* member) { return round_.number < member->rest_until_round; };
  if (!std::ranges::all_of(idle, rests)) std::erase_if(idle, rests);

  std::vector<Pace*> paces(idle.size());
  std::ranges::transform(idle, paces.begin(), [](Member* member) { return &member->pace; });
  if (whole_round)
    speed_of_all_ = std::accumulate(paces.begin(), paces.end(), 0.0,
                                    [](double sum, const Pace* pace) { return sum + pace->speed; });
  if (whole_round) revise_shares(paces);
  std::vector<double> weights(paces.size());
  std::ranges::transform(paces, weights.begin(), whole_round ? &Pace::share : &Pace::speed);

  const std::vector<UnitRange> parts = divide(units, weights);
  for (std::size_t index = 0; index < parts.size(); ++index) {
    Member& member = *idle[index];
    const UnitRange part = parts[index];
    if (part.size() == 0) {
      if (whole_round && member.pace.samples > 0) member.pace.speed *= 1.02;  // so that it is tried again
      continue;
    }
    const double from = double(part.first) / round_.units, to = double(part.last) / round_.units;
    const double known = std::min(to, member.known_to) - std::max(from, member.known_from);
    member.lease = Lease{.task = {next_task_id_++, job_, round_.number, part, round_.input,
                                  std::min(member.pieces, part.size())},
                         .start = now,
                         .fraction = to - from,
                         .timed = whole_round,
                         .on_new_units = known < 0.95 * (to - from),
                         .measures_link = member.prepared && round_.input.size > tuning_.enclosed_bytes};
  }
}

std::string Scheduler::reason_to_fail() const {
  if (round_.missing.empty() && !has_other_work_) return "";
  for (const Crash& crash : crashes_) {
    const UnitRange unit{crash.units.first, crash.units.first + 1};
    const auto held_it = [&](const Crash& other) {
      return other.units.first <= unit.first && unit.first < other.units.last;
    };
    if (round_.missing.intersects(unit) && std::ranges::count_if(crashes_, held_it) >= kMostCrashesOfOneUnit)
      return fmt::format("{} slave groups died while running one task, the last of them on {}",
                         kMostCrashesOfOneUnit,
                         std::ranges::find_if(crashes_.rbegin(), crashes_.rend(), held_it)->host);
  }
  const auto is_troubled = [](const auto& entry) { return !entry.second.trouble.empty(); };
  const auto troubled = std::ranges::find_if(members_, is_troubled);
  if (troubled == members_.end() || !std::ranges::all_of(members_, is_troubled)) return "";
  return fmt::format("no slave group can run the job; on {}: {}", troubled->second.host,
                     troubled->second.trouble);
}

void Scheduler::advance(BlobStore& store, Seconds now) {
  advanced_at_ = now;
  std::erase_if(offers_, [&](const Offer& offer) {
    return !is_needed(offer.task) || std::ranges::count(distrusted_, offer.group) != 0;
  });
  for (auto& [id, member] : members_) settle(id, member, store, now);
  for (const Offer& offer : offers_) store.keep(offer.result, offer.group, now);

  // A sound group may be on its way, so the job fails only when it has been hopeless for a while.
  const std::string reason = reason_to_fail();
  if (reason.empty()) hopeful_at_ = now;
  failure_ = now - hopeful_at_ > 1.5 * tuning_.patience ? printable(reason) : "";
  if (now >= hold_until_ && !round_.missing.empty()) dispatch(now);
}

std::optional<Task> Scheduler::task_of(PeerId worker) const {
  const auto place = members_.find(worker);
  if (place == members_.end() || !place->second.lease || !is_needed(place->second.lease->task)) return {};
  return place->second.lease->task;
}

void Scheduler::fill(MasterOrder& order) const {
  order.task = task_of(master_);
  order.offers = offers_;
  order.failure = failure_;
  for (const auto& [id, member] : members_) {
    if (id == master_) continue;
    order.helpers += can_work(member) ? 1 : 0;
    if (!member.trouble.empty() && order.troubles.size() < kMostTroublesShown)
      order.troubles.push_back(
          printable(fmt::format("not using a slave group on {}: {}", member.host, member.trouble)));
    // The master starts to fetch a result while it is still coming in.
    const Activity& activity = member.activity;
    if (!member.lease || activity.task != member.lease->task) continue;
    for (std::size_t index = member.lease->pieces_stored; index < activity.pieces.size(); ++index)
      order.offers.push_back(offer_of(activity.task, activity.pieces[index], id, member.host));
  }
  if (order.offers.size() > kMostListItems) order.offers.resize(kMostListItems);
}

void Scheduler::fill(JobStatus& status, Seconds now) const {
  UnitSet queued = round_.missing;
  for (const Offer& offer : offers_) queued.remove(offer.task.units);
  for (const auto& [id, member] : members_) {
    if (!member.lease || !is_needed(member.lease->task)) continue;
    queued.remove(member.lease->task.units);
    if (round_cost_ > 0)
      status.round_seconds_left =
          std::max(status.round_seconds_left.value_or(0), member.lease->start + expected_time(member) - now);
  }
  status.units_queued = queued.count();
}

void Scheduler::fill(GroupStatus& status) const {
  const auto place = members_.find(status.peer.id);
  if (place == members_.end()) return;
  const Member& member = place->second;
  if (!member.trouble.empty()) status.state = printable("not used: " + member.trouble);
  if (member.trouble.empty() && !member.prepared) status.state = "preparing";
  if (member.lease) status.units = member.lease->task.units;
  if (member.units_per_second > 0) status.units_per_second = member.units_per_second;
}

}  // namespace sigmaq
