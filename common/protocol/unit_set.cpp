#include "common/protocol/unit_set.h"

#include <algorithm>

namespace sigmaq {
namespace {

bool overlap(UnitRange left, UnitRange right) {
  return std::max(left.first, right.first) < std::min(left.last, right.last);
}

}  // namespace

UnitSet UnitSet::all(std::uint32_t units) { return units == 0 ? UnitSet() : UnitSet{{{0, units}}}; }

std::uint32_t UnitSet::count() const {
  std::uint32_t total = 0;
  for (const UnitRange range : ranges) total += range.size();
  return total;
}

bool UnitSet::intersects(UnitRange units) const {
  return std::ranges::any_of(ranges, [&](UnitRange range) { return overlap(range, units); });
}

UnitSet UnitSet::within(UnitRange units) const {
  UnitSet inside;
  for (const UnitRange range : ranges)
    if (overlap(range, units))
      inside.ranges.push_back({std::max(range.first, units.first), std::min(range.last, units.last)});
  return inside;
}

void UnitSet::remove(UnitRange units) {
  for (auto range = ranges.begin(); range != ranges.end();) {
    const UnitRange whole = *range;
    if (!overlap(whole, units)) {
      ++range;
      continue;
    }
    range = ranges.erase(range);
    if (whole.first < units.first) range = ranges.insert(range, {whole.first, units.first}) + 1;
    if (units.last < whole.last) range = ranges.insert(range, {units.last, whole.last}) + 1;
  }
}

}  // namespace sigmaq
