#pragma once

#include <random>

#include "common/jobs/executor.h"

namespace sigmaq {

// Holders in this process, with real workers, that a test can lose, add and spoil.
class PretendCluster : public Executor, public Holders {
 public:
  void add(int seats, std::size_t memory = std::size_t{1} << 30) {
    groups_.push_back({{++last_id_, "host", std::vector(seats, Resources{1, memory})}, {}});
  }

  std::function<void()> before_step = [] {};
  std::function<void(const std::string&)> on_wait = [](const std::string& lack) {
    throw std::runtime_error(lack);
  };
  std::function<void(HolderId, StepAnswer&)> spoil_answer = [](HolderId, StepAnswer&) {};
  std::function<void(HolderId, std::vector<Bytes>& blobs)> spoil_blobs = [](HolderId, std::vector<Bytes>&) {};

  std::function<WorkerFactory(Seat)> factory_of = [](Seat) { return prepare_worker; };

  void lose(std::size_t group) { groups_.erase(groups_.begin() + std::ptrdiff_t(group % groups_.size())); }
  std::size_t size() const { return groups_.size(); }
  std::vector<HolderId> distrusted;
  std::map<HolderId, int> steps_of;
  int steps = 0;

  void start_job(JobDefinition job, const Resources& /*local*/, const WorkerFactory& /*factory*/) override {
    job_ = std::move(job);
    for (Group& group : groups_) group.workers.clear();
  }
  void run_round(const Round& /*round*/, std::span<std::byte> /*result*/) override {
    throw std::logic_error("a round");
  }
  void drop_worker() override {}
  Holders& holders() override { return *this; }

  void begin(std::uint64_t bytes_of_pieces) override { most_bytes_ = bytes_of_pieces; }
  std::vector<Holder> present() override {
    std::vector<Holder> holders;
    holders.reserve(groups_.size());
    for (const Group& group : groups_) holders.push_back(group.holder);
    return holders;
  }
  void wait(const std::string& lack) override { on_wait(lack); }
  void distrust(const Holder& holder) override {
    distrusted.push_back(holder.id);
    std::erase_if(groups_, [&](const Group& group) { return group.holder.id == holder.id; });
  }

  std::vector<Reply> take_step(Step step) override {
    ++steps;
    before_step();
    std::vector<Bytes> pieces = std::exchange(pieces_, {});
    if (!step.keep_piece) pieces.clear();
    std::ranges::shuffle(pieces, random_);
    std::vector<Reply> replies;
    for (const Step::Member& member : step.members) {
      const auto group =
          std::ranges::find(groups_, member.id, [](const Group& each) { return each.holder.id; });
      if (group == groups_.end()) {
        pieces_.clear();
        throw HolderLost("it is gone");
      }
      try {
        replies.push_back({answer_of(*group, step.program, {pieces.begin(), pieces.end()})});
      } catch (const HolderLost&) {
        pieces_.clear();
        throw;
      }
    }
    std::size_t bytes = 0;
    for (const Bytes& piece : pieces) step.keep_piece(piece), bytes += piece.size();
    if (bytes > most_bytes_) throw std::logic_error("the pieces are larger than was announced");
    return replies;
  }

 private:
  struct Group {
    Holder holder;
    std::vector<std::unique_ptr<Worker>> workers;
  };

  StepAnswer answer_of(Group& group, ByteView program, const std::vector<ByteView>& pieces) {
    const Holder& holder = group.holder;
    ++steps_of[holder.id];
    StepAnswer total;
    for (std::size_t rank = 0; rank < holder.seats.size(); ++rank) {
      if (group.workers.size() == rank) {
        std::vector<Bytes> blobs = job_.blobs;
        spoil_blobs(holder.id, blobs);
        group.workers.push_back(factory_of({holder.id, rank})(
            job_.kind, std::vector<ByteView>(blobs.begin(), blobs.end()), holder.seats[rank]));
      }
      group.workers[rank]->take_pieces(pieces);
      StepYield yield = group.workers[rank]->take_step(program, {holder.id, rank});
      for (Bytes& piece : yield.pieces) pieces_.push_back(std::move(piece));
      rank == 0 ? void(total = yield.answer) : total.add(yield.answer);
    }
    spoil_answer(holder.id, total);
    return total;
  }

  JobDefinition job_;
  std::vector<Group> groups_;
  HolderId last_id_ = 0;
  std::uint64_t most_bytes_ = 0;
  std::vector<Bytes> pieces_;
  std::minstd_rand random_;
};

}  // namespace sigmaq
