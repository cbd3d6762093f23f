#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "common/chemistry/string_table.h"
#include "common/support/large_vector.h"

namespace sigmaq {

// A string's fingerprint: the XOR of its orbitals' keys, so that moving an electron costs two operations
// however many orbitals there are. Two given strings share a key with a chance of 2^-64.
using Key = std::uint64_t;

constexpr Key scramble(Key key) {
  for (int round = 0; round < 3; ++round) key = (key ^ key >> 31) * 0x9e3779b97f4a7c15 + 1;
  return key ^ key >> 31;
}

inline constexpr auto kOrbitalKeys = [] {
  std::array<Key, kMostOrbitals> keys{};
  for (std::size_t p = 0; p < keys.size(); ++p) keys[p] = scramble(p);
  return keys;
}();

inline Key key_of(String string) {
  Key key = 0;
  for_each_orbital(string, [&](int p) { key ^= kOrbitalKeys[p]; });
  return key;
}

// Numbers distinct keys in the order in which they are first seen.
class KeyTable {
 public:
  KeyTable() : slots_(16, kEmpty) {}

  std::uint32_t size() const { return size_; }
  std::uint32_t find(Key key) const { return slots_[place_of(key)].id; }  // or kNoString

  std::uint32_t insert(Key key) {
    Slot& slot = slots_[place_of(key)];
    if (slot.id != kNoString) return slot.id;
    slot = {key, size_++};
    if (3 * std::size_t{size_} > slots_.size()) {
      --shift_;
      for (const Slot old : std::exchange(slots_, LargeVector<Slot>(2 * slots_.size(), kEmpty)))
        if (old.id != kNoString) slots_[place_of(old.key)] = old;
    }
    return size_ - 1;
  }

 private:
  struct Slot {
    Key key;
    std::uint32_t id;
  };
  static constexpr Slot kEmpty{0, kNoString};

  std::size_t place_of(Key key) const {
    std::size_t place = key >> shift_;
    while (slots_[place].id != kNoString && slots_[place].key != key)
      place = (place + 1) & (slots_.size() - 1);
    return place;
  }

  LargeVector<Slot> slots_;
  int shift_ = 60;
  std::uint32_t size_ = 0;
};

}  // namespace sigmaq
