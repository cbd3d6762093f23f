#include "taskserver/switchboard.h"

namespace sigmaq {

Switchboard::Switchboard(PeerId master, JobId job, Seconds now, const Tuning& tuning)
    : master_(master), job_(job), tuning_(tuning), begun_at_(now) {}

void Switchboard::take_answer(Member& member, Seconds now) const {
  const bool is_current =
      member.latest && member.latest->number == step_.number && addressed_.contains(member.news.id);
  if (is_current && !member.news.answer) {
    member.news.seconds = now - step_begun_at_;
    member.longest_step = std::max(member.longest_step, now - step_begun_at_);
  }
  if (!is_current) member.news.seconds.reset();
  member.news.answer = is_current ? member.latest : std::nullopt;
}

void Switchboard::update(const StepSpec& step, Seconds now) {
  if (step.number == step_.number) return;
  if (step_.number == 0 && step.number > 1) has_taken_over_ = true;
  step_ = step;
  step_begun_at_ = now;
  addressed_.clear();
  for (const auto& [id, share] : step.holders) {
    if (id != master_) addressed_.insert(id);
    if (const auto member = members_.find(id); member != members_.end() && member->second.share != share)
      member->second.share = share, member->second.longest_step = 0;
  }
  for (auto& [id, member] : members_) member.news.answer.reset(), take_answer(member, now);
}

void Switchboard::update(PeerId group, const GroupReport& report, Seconds now) {
  Member& member = members_[group];
  member.news.id = group;
  member.news.host = report.host;
  member.news.seats = report.seats;
  member.news.is_prepared = report.job == job_ && report.prepared;
  member.latest = report.job == job_ ? report.answer : std::nullopt;
  take_answer(member, now);
}

std::vector<PeerId> Switchboard::advance(BlobStore& store, Seconds now) {
  std::vector<PeerId> damaging;
  if (addressed_.empty()) return damaging;
  const auto keep = [&](const BlobRef& blob, PeerId source) {
    store.keep(blob, source, now);
    if (source != master_ && store.is_damaged(blob)) damaging.push_back(source);
  };
  keep(step_.program, master_);
  for (const auto& [piece, holder] : step_.inputs) keep(piece, holder);
  for (const auto& [id, member] : members_) {
    if (!member.news.answer) continue;
    keep(member.news.answer->result, id);
    // No more than the master has announced.
    std::uint64_t bytes = 0;
    for (const BlobRef& piece : member.news.answer->pieces)
      if ((bytes += piece.size) <= step_.bytes_of_pieces) keep(piece, id);
  }
  return damaging;
}

StepOrder Switchboard::order_for(PeerId group) const {
  if (!addressed_.contains(group)) return {step_.number, {}, {}};
  return {step_.number, step_.program, step_.inputs};
}

bool Switchboard::awaits_answers() const {
  bool awaits = false;
  for (const PeerId id : addressed_) {
    const auto member = members_.find(id);
    if (member == members_.end()) return false;
    const std::optional<Answer>& answer = member->second.news.answer;
    if (answer && !answer->error.empty()) return false;
    awaits |= !answer;
  }
  return awaits;
}

StepNews Switchboard::news(const std::function<bool(PeerId)>& is_usable, Seconds now) const {
  StepNews news{step_.number, !has_taken_over_ || now - begun_at_ > tuning_.patience, {}};
  // More would not fit a frame.
  constexpr std::size_t kMostSeats = 32768;
  std::size_t seats = 0;
  const bool withholds_answers = awaits_answers();
  for (const bool are_addressed : {true, false})
    for (const auto& [id, member] : members_) {
      if (addressed_.contains(id) != are_addressed || !is_usable(id) || news.groups.size() == kMostListItems)
        continue;
      if ((seats += member.news.seats.size()) > kMostSeats) return news;
      news.groups.push_back(member.news);
      if (withholds_answers) news.groups.back().answer.reset();
    }
  return news;
}

void Switchboard::fill(JobStatus& status) const {
  status.round = step_.number;
  status.units = status.units_done = status.units_queued = 0;
  for (const auto& [id, share] : step_.holders) {
    const auto member = members_.find(id);
    status.units += share.size();
    if (member != members_.end() && member->second.news.answer) status.units_done += share.size();
  }
}

void Switchboard::fill(GroupStatus& status) const {
  const auto place = members_.find(status.peer.id);
  if (place == members_.end() || !addressed_.contains(place->first)) return;
  const Member& member = place->second;
  status.state = member.news.answer ? "holding" : "running";
  status.units = member.share;
  if (member.longest_step > 0) status.units_per_second = member.share.size() / member.longest_step;
}

}  // namespace sigmaq
