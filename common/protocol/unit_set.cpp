#include "common/protocol/unit_set.h"

#include <algorithm>

namespace sigmaq {
namespace {

// The first range that ends after `unit`.
auto first_after(auto& ranges, std::uint32_t unit) {
  return std::partition_point(ranges.begin(), ranges.end(),
                              [&](UnitRange range) { return range.last <= unit; });
}

}  // namespace

UnitSet UnitSet::all(std::uint32_t units) { return units == 0 ? UnitSet() : UnitSet{{{0, units}}}; }

std::uint32_t UnitSet::count() const {
  std::uint32_t total = 0;
  for (const UnitRange range : ranges) total += range.size();
  return total;
}

bool UnitSet::intersects(UnitRange units) const {
  const auto range = first_after(ranges, units.first);
  return units.size() != 0 && range != ranges.end() && range->first < units.last;
}

UnitSet UnitSet::within(UnitRange units) const {
  UnitSet inside;
  if (units.size() == 0) return inside;
  for (auto range = first_after(ranges, units.first); range != ranges.end() && range->first < units.last;
       ++range)
    inside.ranges.push_back({std::max(range->first, units.first), std::min(range->last, units.last)});
  return inside;
}

void UnitSet::remove(UnitRange units) {
  if (units.size() == 0) return;
  for (auto range = first_after(ranges, units.first); range != ranges.end() && range->first < units.last;) {
    const UnitRange whole = *range;
    if (whole.first < units.first) {
      range++->last = units.first;
      if (units.last < whole.last) range = ranges.insert(range, {units.last, whole.last});
    } else if (units.last < whole.last) {
      range->first = units.last;
    } else {
      range = ranges.erase(range);
    }
  }
}

UnitRange part_of(UnitRange units, std::uint64_t from, std::uint64_t to, std::uint64_t whole) {
  return {std::uint32_t(units.first + units.size() * from / whole),
          std::uint32_t(units.first + units.size() * to / whole)};
}

}  // namespace sigmaq
