#include "common/formats/distinct_determinants.h"

#include <algorithm>
#include <bit>

namespace sigmaq {

std::vector<std::size_t> keep_distinct(DeterminantList& list) {
  const std::size_t capacity = std::bit_ceil(2 * list.size() + 2);
  const auto first_slot = [&](std::size_t i) {
    Word hash = 0;
    for (const String string : {String(list.alpha[i]), String(list.beta[i])})
      for (const Word word : string) hash = (hash ^ hash >> 32 ^ word) * 0x9e3779b97f4a7c15;
    return hash >> (64 - std::countr_zero(capacity));
  };
  std::vector<std::size_t> slots(capacity);  // open addressing: a place plus one, or 0
  DeterminantList distinct{StringList(list.alpha.orbitals()), StringList(list.beta.orbitals())};
  distinct.alpha.reserve(list.size());
  distinct.beta.reserve(list.size());
  std::vector<std::size_t> places(list.size());
  for (std::size_t i = 0; i < places.size(); ++i) {
    constexpr std::size_t kAhead = 16;
    if (i + kAhead < places.size()) __builtin_prefetch(&slots[first_slot(i + kAhead)]);
    const auto is_at = [&](std::size_t place) {
      return std::ranges::equal(list.alpha[i], distinct.alpha[place]) &&
             std::ranges::equal(list.beta[i], distinct.beta[place]);
    };
    std::size_t slot = first_slot(i);
    while (slots[slot] != 0 && !is_at(slots[slot] - 1)) slot = (slot + 1) & (capacity - 1);
    if (slots[slot] == 0) {
      distinct.alpha.push_back(list.alpha[i]);
      distinct.beta.push_back(list.beta[i]);
      slots[slot] = distinct.size();
    }
    places[i] = slots[slot] - 1;
  }
  list = std::move(distinct);
  return places;
}

}  // namespace sigmaq
