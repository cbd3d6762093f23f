#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "common/chemistry/space.h"

namespace sigmaq {

// Which two electrons are removed. Their batches are, in turn: the rows that share an alpha remainder, one
// row, and one column. Where a single electron is removed, the last two name its spin.
enum PairKind { kOppositeSpins, kBothBeta, kBothAlpha };
constexpr std::array<PairKind, 3> kPairKinds{kOppositeSpins, kBothBeta, kBothAlpha};

// Numbers the pairs of orbitals that two electrons of given spins can leave. Those of one label are adjacent,
// from and to a multiple of 8. With no second spin, a "pair" is one orbital, named twice.
class PairNumbers {
 public:
  PairNumbers() = default;
  PairNumbers(const Space& space, Spin first, std::optional<Spin> second);

  // By Removal::tag for two equal spins, and by 2 × orbitals × (alpha orbital) + the beta electron's tag
  // otherwise: twice the pair's number, plus the tag's sign.
  const std::uint32_t* codes() const { return codes_.data(); }
  int code_bits() const { return std::bit_width(2 * size()); }

  std::size_t size() const { return orbitals_.size(); }
  // -1 in the padding between labels.
  std::array<int, 2> orbitals(std::size_t pair) const { return orbitals_[pair]; }
  // Nothing if no string of the space has p, or r. For equal spins, p > r.
  std::optional<std::size_t> number(int p, int r) const;
  const std::vector<Interval>& by_label() const { return by_label_; }

 private:
  std::size_t stride_ = 0;
  std::vector<std::uint32_t> codes_;
  std::vector<std::array<int, 2>> orbitals_;
  std::vector<Interval> by_label_;
};

using PairNumbersByKind = std::array<std::shared_ptr<const PairNumbers>, 3>;

// For the removal of one or two `electrons`. Spins that share their strings share their numbers.
PairNumbersByKind number_pairs(const Space& space, int electrons);

}  // namespace sigmaq
