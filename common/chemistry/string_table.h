#pragma once

#include <cstdint>
#include <vector>

#include "common/chemistry/strings.h"

namespace sigmaq {

constexpr std::uint32_t kNoString = UINT32_MAX;

// Numbers distinct strings in the order in which they are first seen.
class StringTable {
 public:
  explicit StringTable(int orbitals = 0) : strings_(orbitals), slots_(16, kNoString) {}

  std::uint32_t find(String string) const { return slots_[slot_of(string)]; }

  std::uint32_t insert(String string) {
    std::uint32_t& slot = slots_[slot_of(string)];
    if (slot != kNoString) return slot;
    const auto id = slot = std::uint32_t(strings_.size());
    strings_.push_back(string);
    if (3 * strings_.size() > slots_.size()) grow();
    return id;
  }

  const StringList& strings() const { return strings_; }
  std::size_t size() const { return strings_.size(); }

 private:
  std::size_t slot_of(String string) const {
    Word hash = 0;
    for (const Word word : string) hash = (hash ^ hash >> 29 ^ word ^ word >> 32) * 0x9e3779b97f4a7c15;
    for (std::size_t slot = hash >> shift_;; slot = (slot + 1) & (slots_.size() - 1)) {
      if (slots_[slot] == kNoString) return slot;
      const String known = strings_[slots_[slot]];
      Word difference = known[0] ^ string[0];
      for (std::size_t w = 1; w < string.size(); ++w) difference |= known[w] ^ string[w];
      if (difference == 0) return slot;
    }
  }

  void grow();

  StringList strings_;
  std::vector<std::uint32_t> slots_;
  int shift_ = 60;
};

}  // namespace sigmaq
