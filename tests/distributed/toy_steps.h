#pragma once

#include <map>
#include <optional>

#include "common/jobs/job.h"
#include "common/net/blob_store.h"

// A resident job for the simulation. A shard is one word, into which every program and every piece is mixed,
// so a step that is skipped, repeated or short of a piece shows in all later answers.
namespace sigmaq {

struct ToyProgram {
  std::uint64_t division = 0;
  std::uint64_t word = 0;
  std::uint32_t begins_division = 0;
  std::uint32_t pieces = 0;  // that each holder yields
};

class ToyShard {
 public:
  // Nothing if it does not belong to that division.
  std::optional<StepYield> take_step(const ToyProgram& program, std::uint64_t sum_of_pieces, PeerId holder) {
    if (program.begins_division != 0) division_ = program.division, word_ = holder;
    if (division_ != program.division) return std::nullopt;
    word_ = hash_of_values(word_, program.word, sum_of_pieces)[0];
    StepYield yield{{{}, bytes_of_values(word_)}};
    for (std::uint64_t k = 0; k < program.pieces; ++k)
      yield.pieces.push_back(
          bytes_of_values(word_ + k + 1, std::vector<std::uint64_t>((word_ >> 8 * k) % 8)));
    return yield;
  }

 private:
  std::optional<std::uint64_t> division_;
  std::uint64_t word_ = 0;
};

// What the master knows that each holder must answer.
struct ToySolve {
  int steps_left = 0;
  std::uint64_t division = 0;
  std::map<PeerId, ToyShard> twins{};  // empty after a loss
  bool is_open = false;
  std::map<PeerId, Bytes> expected{};  // in the open step
  std::vector<NamedBlob> own_pieces{};
  std::uint64_t yielded = 0;  // the sum of the hashes of the last step's pieces
  std::uint64_t untaken = 0;  // the same of the step before, less those that the master has had
};

}  // namespace sigmaq
