#pragma once

#include <cstdint>
#include <vector>

#include "common/support/unit_range.h"

namespace sigmaq {

// What is left of a round's units, as ascending ranges that are not empty and do not touch.
struct UnitSet {
  std::vector<UnitRange> ranges;

  static UnitSet all(std::uint32_t units);

  bool empty() const { return ranges.empty(); }
  std::uint32_t count() const;
  bool intersects(UnitRange units) const;
  UnitSet within(UnitRange units) const;
  void remove(UnitRange units);
  bool operator==(const UnitSet&) const = default;
};

// The part of `units` from the fraction from/whole to to/whole. Adjacent parts leave no gap.
UnitRange part_of(UnitRange units, std::uint64_t from, std::uint64_t to, std::uint64_t whole);

}  // namespace sigmaq
