#pragma once

#include "common/jobs/shard_program.h"
#include "common/sigma/product_statistics.h"
#include "common/support/monitor.h"
#include "master/resident/division.h"
#include "master/resident/vector_log.h"

namespace sigmaq {

// The shards are void, and with them every vector that is not in the log.
class VectorsLost : public std::exception {};

// With no progress between them, so many end the calculation.
constexpr int kMostLossesInARow = 20;

// The holders of one solve's vectors. Instructions wait here until a result is needed, and then go out
// together as one step.
class Crew {
 public:
  // `parts` are the sectors of `space`. The arguments must outlive it.
  Crew(Holders& holders, const Space& space, const std::vector<Space>& parts, MemoryNeed need,
       const Monitor& monitor);

  // Waits for holders that have room, and divides the rows among them. `may_spill` is asked only if they have
  // not.
  void assemble(const std::function<bool()>& may_spill);
  // Whether another division would pay, now that speeds are known or more holders have come.
  bool should_regroup(Progress progress);
  // Voids the shards, and throws VectorsLost.
  [[noreturn]] void disband(const std::string& why);
  // The same, for good as far as that holder goes.
  [[noreturn]] void expel(const Holder& holder);

  const Division& division() const { return division_; }
  int widest() const { return widest_; }
  // The functions of a sector that a seat holds, or some adjacent seats. They count through all members.
  Interval rows_of(std::size_t sector, Interval seats) const;
  Interval seats_of(std::size_t member) const { return {first_seats_[member], first_seats_[member + 1]}; }

  // The name of a vector on the shards, which drop it when this ends.
  class Name;
  std::unique_ptr<const Name> new_name();
  bool knows(const Name* name) const;
  // The ids of names that have ended since the last instruction.
  shard::VectorIds take_dropped() { return std::exchange(*dropped_, {}); }

  // The lists of an instruction are those of each seat, in no particular order.
  struct Results {
    std::span<const double> sums;
    std::vector<std::span<const std::vector<KeyedFunction>>> lists;
  };
  struct Expected {
    std::size_t sums = 0;
    std::size_t lists = 0;
    std::function<void(const Results&)> take{};
  };
  void add(std::size_t sector, shard::Operation operation, Expected expected);
  void add(std::size_t sector, shard::Operation operation) { add(sector, std::move(operation), {}); }

  // These take a step, and throw VectorsLost if it fails.
  void run();
  // The step publishes these slots. They are whole in the log after the step that follows.
  void run_and_log(std::vector<std::shared_ptr<LogEntry>> slots);
  // No instruction may be waiting.
  void run_on(std::size_t member, std::size_t sector, shard::Operation operation);

  const ProductStatistics& statistics() const { return statistics_; }

 private:
  std::vector<Applicant> applicants();
  std::vector<Applicant> dependable(std::vector<Applicant> applicants) const;
  std::optional<Division> divide_among(const std::vector<Applicant>& applicants, bool may_spill) const;
  std::vector<Holders::Reply> take_step(Interval members);
  void learn(std::size_t width, const std::vector<Holders::Reply>& replies,
             const std::vector<std::vector<shard::Notes>>& notes);

  Holders& holders_;
  const std::vector<Space>& parts_;
  std::vector<RowCosts> costs_;  // by sector
  std::size_t largest_ = 0;      // sector
  MemoryNeed need_;
  const Monitor& monitor_;

  Division division_;
  int widest_ = 1;
  std::vector<std::size_t> first_seats_;  // by member, and one more
  std::vector<shard::Functions> boundaries_;
  std::vector<HolderId> considered_;
  std::uint64_t number_ = 0;  // of the division

  shard::Program program_;
  std::vector<Expected> expected_;
  std::vector<std::shared_ptr<LogEntry>> arriving_;
  shard::VectorId next_id_ = 1;
  std::shared_ptr<shard::VectorIds> dropped_ = std::make_shared<shard::VectorIds>();

  ProductStatistics statistics_;
  double work_ = 0;            // the seconds of a product on one thread of speed 1; 0 until that is known
  std::uint64_t timings_ = 0;  // in this division
  std::uint64_t timings_to_trust_ = 2;  // one may be a hiccup
  double product_seconds_ = 0;
};

class Crew::Name {
 public:
  Name(shard::VectorId id, std::uint64_t division, std::shared_ptr<shard::VectorIds> dropped)
      : id(id), division(division), dropped_(std::move(dropped)) {}
  Name(const Name&) = delete;
  Name& operator=(const Name&) = delete;
  ~Name() { dropped_->push_back(id); }

  const shard::VectorId id;
  const std::uint64_t division;

 private:
  std::shared_ptr<shard::VectorIds> dropped_;
};

}  // namespace sigmaq
