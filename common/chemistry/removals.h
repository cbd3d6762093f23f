#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/chemistry/space.h"

namespace sigmaq {

// Lists of varying length, end to end.
template <class T>
struct Lists {
  std::vector<std::uint64_t> start{0};
  LargeVector<T> items;

  std::size_t size() const { return start.size() - 1; }
  std::span<const T> operator[](std::size_t i) const {
    return {items.data() + start[i], items.data() + start[i + 1]};
  }
  void close_list() { start.push_back(items.size()); }
  std::size_t bytes() const { return 8 * start.size() + sizeof(T) * items.size(); }
};

// A step between a string and what remains of it without one or two electrons.
struct Removal {
  std::uint32_t other;  // the remainder, seen from the string; the string, seen from the remainder
  std::uint32_t tag;    // twice the orbital, or twice (p * orbitals + q) with p > q; plus 1 for a minus sign

  int removed() const { return int(tag >> 1); }
  bool is_odd() const { return (tag & 1) != 0; }
};

struct Removals {
  Lists<Removal> of_string;  // one electron: all, by rising orbital. Two: only remainders that strings share
  std::uint32_t remainders = 0;
  std::size_t most_of_a_string = 0;

  // By remainder, its strings in rising order.
  Lists<Removal> parents() const;
};

// Remainders of one label get adjacent numbers.
Removals find_removals(const StringSet& strings, const Symmetry& symmetry, int electrons);

}  // namespace sigmaq
