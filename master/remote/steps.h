#pragma once

#include <deque>
#include <map>

#include "common/net/blob_store.h"

namespace sigmaq {

// The master's side of a resident job, with no socket, clock or thread. A step is over when each of its
// groups has answered, and the master has taken the pieces that they yielded in the step before.
class Steps {
 public:
  // The store must outlive it.
  Steps(PeerId master, std::uint64_t bytes_of_pieces, BlobStore& store, const Tuning& tuning);

  const StepSpec& spec() const { return spec_; }
  void hear(StepNews news, Seconds now);
  void keep_blobs(Seconds now);

  // Empty until the server has named them.
  const std::optional<StepNews>& news() const { return news_; }

  // `own_pieces` are those that the master's own shard has yielded. A group may be absent for `grace`.
  void open(std::vector<Holding> holders, const NamedBlob& program, const std::vector<NamedBlob>& own_pieces,
            Seconds grace, Seconds now);
  void abandon();
  // Those of the last step will not be inputs of the next.
  void forget_pieces() { answered_.clear(); }

  // The groups' pieces, each once. Only a few are fetched at a time, since together they are a whole vector.
  std::optional<Buffer> take_piece();
  bool has_piece() const { return !untaken_.empty() && store_.find(untaken_.front()) != nullptr; }
  bool has_taken_all_pieces() const { return untaken_.empty(); }
  void note_own_answer(Seconds seconds) { own_seconds_ = seconds; }

  struct Reply {
    Buffer result;
    Seconds seconds;
  };
  // Of each group, once the step is over.
  std::optional<std::map<PeerId, Reply>> replies() const;

  struct Loss {
    PeerId group;
    std::string what;  // became of it
    bool is_only_slow = false;
  };
  // The caller must then abandon the step.
  std::optional<Loss> find_loss(Seconds now);

 private:
  struct Answered {
    Answer answer;
    Seconds seconds = 0;
  };

  const HolderNews* news_of(PeerId group) const;
  Seconds time_allowed(const Holding& late) const;

  PeerId master_;
  BlobStore& store_;
  Tuning tuning_;
  StepSpec spec_;
  std::optional<StepNews> news_;
  std::deque<BlobRef> untaken_;
  std::map<PeerId, Answered> answered_;
  std::map<PeerId, Seconds> absent_since_;
  std::optional<Seconds> own_seconds_;
  Seconds opened_at_ = 0;
  Seconds grace_ = 0;
  double patience_ = 1;  // with a group that is slow; it doubles with each that is given up
};

}  // namespace sigmaq
