#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/chemistry/removals.h"
#include "common/simd/group_products.h"

namespace sigmaq {

// Adjacent determinants of a batch that differ in the string of one spin only.
struct Segment {
  std::span<const std::uint32_t> strings;
  Interval targets;            // among `strings`: those whose σ is wanted
  const std::uint32_t* codes;  // by the tag of a removal from one of the strings
  std::uint32_t odd;           // the sign of what the other spin has lost
};

// Determinants that are closed under grouping: whatever shares a remainder with one of them is among them.
struct BatchContents {
  std::vector<Segment> segments;
  const Removals* removals = nullptr;
  int code_bits = 0;
  // Groups of later remainders are left out, and that of this one counts half: see the folded list kernel.
  std::uint32_t last_remainder = kNoString;
  // If it is given, a later remainder is left out only where this is not 0.
  const std::uint8_t* has_batch = nullptr;

  std::size_t size() const {
    std::size_t sum = 0;
    for (const Segment& segment : segments) sum += segment.strings.size();
    return sum;
  }
};

// Sorts a batch's determinants into groups by remainder, with counting buckets. One for each thread.
class GroupBuilder {
 public:
  struct Built {
    Groups groups;  // valid until the next build
    std::size_t bytes = 0;
  };

  // Keeps only groups of two or more that hold a target.
  Built build(const BatchContents& batch);

 private:
  template <class Member>
  struct Buffers {
    struct Found {
      std::uint32_t remainder;
      Member member;
    };
    LargeVector<Found> found;
    LargeVector<Member> members;
  };

  struct Kept {
    std::uint32_t remainder;
    std::uint32_t size;
    std::uint32_t targets;
  };

  template <class Member>
  Built build_with(const BatchContents& batch, std::size_t most_found, Buffers<Member>& buffers);
  template <class Member, bool kTargets>
  std::size_t collect(const BatchContents& batch, typename Buffers<Member>::Found* found);
  std::span<const Kept> list_kept(std::uint32_t last_remainder);
  template <class Member>
  std::size_t place_groups(const BatchContents& batch, Groups& groups, LargeVector<Member>& buffer);

  std::vector<std::uint32_t> count_;  // by remainder; zero between builds. Later: where its next member goes
  std::vector<std::uint32_t> touched_;  // the remainders that targets have
  std::size_t touched_count_ = 0;
  std::vector<std::uint32_t> targets_;  // how many, beside touched_
  LargeVector<Kept> kept_;
  Buffers<std::uint32_t> narrow_;
  Buffers<std::uint64_t> wide_;
};

}  // namespace sigmaq
