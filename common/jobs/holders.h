#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/jobs/job.h"

namespace sigmaq {

// A slave group, or this process, as a place for the shards of a resident job.
struct Holder {
  HolderId id = 0;
  std::string host;
  std::vector<Resources> seats;  // one for each rank that computes
  bool is_own = false;
  bool is_prepared = true;  // it has the job's data

  int threads() const {
    int sum = 0;
    for (const Resources& seat : seats) sum += seat.threads;
    return sum;
  }
};

// What a holder's steps have shown of it.
struct HolderPace {
  double speed = 1;           // of one of its threads, beside the other holders'
  double delay = 0;           // the seconds that its link adds to a product
  bool was_given_up = false;  // for holding the others up
};

// A holder has gone, has failed or holds the others up. Its shards are not to be used again.
class HolderLost : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Runs the steps of the executor's job. All functions throw Stopped if asked to stop, and std::runtime_error
// if the job fails.
class Holders {
 public:
  // More would not fit a message, with their pieces.
  static constexpr std::size_t kMost = 500;
  // All pieces of a step together are at most this many times StepYield::piece_bytes.
  static constexpr std::size_t kFullPieces = 250;

  virtual ~Holders() = default;

  // Makes the job resident. The pieces of one step will never exceed so many bytes.
  virtual void begin(std::uint64_t bytes_of_pieces) = 0;
  // Those that could hold shards now.
  virtual std::vector<Holder> present() = 0;
  // For a moment, in the hope of more. The log is told what they `lack`, unless that is as before.
  virtual void wait(const std::string& lack) = 0;

  struct Step {
    struct Member {
      HolderId id;
      double from, to;  // its share of the work
    };
    std::vector<Member> members;
    Bytes program;
    std::function<void(ByteView)> keep_piece;  // gets all that the step before has yielded, as its members
                                               // do; without it, that is dropped
    double grace = 0;                          // the seconds for which a member may be out of reach
  };
  struct Reply {
    StepAnswer answer;
    double seconds = 0;  // with those on its link
  };
  // One reply for each member. Throws HolderLost.
  virtual std::vector<Reply> take_step(Step step) = 0;

  // It is never present again.
  virtual void distrust(const Holder& holder) = 0;

  // They outlast the job.
  std::map<HolderId, HolderPace> paces;
};

}  // namespace sigmaq
