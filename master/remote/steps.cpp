#include "master/remote/steps.h"

#include <cmath>

namespace sigmaq {

Steps::Steps(PeerId master, std::uint64_t bytes_of_pieces, BlobStore& store, const Tuning& tuning)
    : master_(master), store_(store), tuning_(tuning) {
  spec_.bytes_of_pieces = bytes_of_pieces;
}

const HolderNews* Steps::news_of(PeerId group) const {
  if (!news_) return nullptr;
  const auto found = std::ranges::find(news_->groups, group, &HolderNews::id);
  return found == news_->groups.end() ? nullptr : &*found;
}

void Steps::hear(StepNews news, Seconds now) {
  for (const HolderNews& group : news.groups) {
    absent_since_.erase(group.id);
    if (news.number == spec_.number && group.answer &&
        std::ranges::count(spec_.holders, group.id, &Holding::holder) != 0)
      answered_[group.id] = {*group.answer, group.seconds.value_or(0)};
  }
  // Time in which the server was away, or new, says nothing against a group.
  if (!news.knows_all) opened_at_ = now, absent_since_.clear();
  news_ = std::move(news);
}

void Steps::keep_blobs(Seconds now) {
  constexpr std::size_t kPiecesAtOnce = 8;
  store_.keep(spec_.program, master_, now);
  for (const auto& [blob, holder] : spec_.inputs)
    if (holder == master_) store_.keep(blob, master_, now);
  for (std::size_t k = 0; k < std::min(kPiecesAtOnce, untaken_.size()); ++k)
    store_.keep(untaken_[k], master_, now);
  for (const auto& [id, group] : answered_) {
    store_.keep(group.answer.result, master_, now);
    for (const BlobRef& piece : group.answer.pieces)
      if (store_.knows(piece)) store_.keep(piece, master_, now);  // it came enclosed
  }
}

void Steps::open(std::vector<Holding> holders, const NamedBlob& program,
                 const std::vector<NamedBlob>& own_pieces, Seconds grace, Seconds now) {
  const std::map<PeerId, Answered> earlier = std::exchange(answered_, {});
  abandon();
  for (const auto& [id, group] : earlier)
    for (const BlobRef& piece : group.answer.pieces) {
      spec_.inputs.push_back({piece, id});
      untaken_.push_back(piece);
    }
  for (const NamedBlob& piece : own_pieces) {
    spec_.inputs.push_back({piece.name, master_});
    store_.put(piece.name, piece.data);
  }
  spec_.holders = std::move(holders);
  spec_.program = program.name;
  store_.put(program.name, program.data);
  grace_ = grace;
  opened_at_ = now;
}

void Steps::abandon() {
  spec_ = {spec_.number + 1, spec_.bytes_of_pieces, {}, {}, {}};
  untaken_.clear();
  answered_.clear();
  own_seconds_.reset();
}

std::optional<Buffer> Steps::take_piece() {
  if (!has_piece()) return std::nullopt;
  Buffer piece = *store_.find(untaken_.front());
  untaken_.pop_front();
  return piece;
}

std::optional<std::map<PeerId, Steps::Reply>> Steps::replies() const {
  if (!untaken_.empty()) return std::nullopt;
  std::map<PeerId, Reply> replies;
  for (const auto& [id, share] : spec_.holders) {
    if (id == master_) continue;
    const auto group = answered_.find(id);
    if (group == answered_.end() || !group->second.answer.error.empty()) return std::nullopt;
    const Buffer* result = store_.find(group->second.answer.result);
    if (result == nullptr) return std::nullopt;
    replies[id] = {*result, group->second.seconds};
  }
  return replies;
}

// Far longer than any other holder would have taken for that share; for ever if none has answered. A step for
// only one of several holders just fills in rows.
Seconds Steps::time_allowed(const Holding& late) const {
  constexpr double kHopelesslySlower = 10;
  std::optional<Seconds> longest;
  if (spec_.holders.size() == 1 && late.share.size() < kUnitsOfAStep) longest = 0;
  for (const auto& [id, share] : spec_.holders) {
    const HolderNews* group = news_of(id);
    if (const auto seconds = id == master_ ? own_seconds_ : group != nullptr ? group->seconds : std::nullopt)
      longest = std::max(longest.value_or(0),
                         *seconds * std::max(1.0, (late.share.size() + 1.0) / (share.size() + 1.0)));
  }
  return longest ? patience_ * (2 * tuning_.lease + kHopelesslySlower * *longest) : HUGE_VAL;
}

std::optional<Steps::Loss> Steps::find_loss(Seconds now) {
  for (const auto& [id, group] : answered_)
    if (!group.answer.error.empty()) return Loss{id, "failed: " + group.answer.error};
  if (!news_ || !news_->knows_all) return std::nullopt;
  const bool may_be_slow = news_->number == spec_.number && now - opened_at_ > 2 * tuning_.lease;
  for (const Holding& holding : spec_.holders) {
    const PeerId id = holding.holder;
    if (id == master_) continue;
    const HolderNews* group = news_of(id);
    if (group == nullptr && now - absent_since_.try_emplace(id, now).first->second >= grace_)
      return Loss{id, "is gone"};
    if (group == nullptr || !may_be_slow || group->seconds) continue;
    // The data of a job may take long to reach a far group.
    constexpr double kLongerToPrepare = 6;
    if (now - opened_at_ > time_allowed(holding) * (group->is_prepared ? 1 : kLongerToPrepare)) {
      patience_ *= 2;
      return Loss{id, "holds the others up", true};
    }
  }
  return std::nullopt;
}

}  // namespace sigmaq
