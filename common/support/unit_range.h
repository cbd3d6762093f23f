#pragma once

#include <cstdint>

namespace sigmaq {

// Adjacent units of a round's work.
struct UnitRange {
  std::uint32_t first = 0;
  std::uint32_t last = 0;  // one past the end

  std::uint32_t size() const { return last - first; }
  bool operator==(const UnitRange&) const = default;
};

}  // namespace sigmaq
