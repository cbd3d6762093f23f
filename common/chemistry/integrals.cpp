#include "common/chemistry/integrals.h"

#include <algorithm>

namespace sigmaq {

TwoBodyIntegrals::TwoBodyIntegrals(int orbitals, Permutations permutations,
                                   std::span<const TwoBodyEntry> entries)
    : permutations_(permutations), pairs_(std::uint64_t(orbitals) * (orbitals + 1) / 2) {
  const auto key_of = [this](const TwoBodyEntry& entry) { return key(entry.p, entry.q, entry.r, entry.s); };
  const std::uint64_t classes = (permutations.of_electrons ? pairs_ * (pairs_ + 1) / 2 : pairs_ * pairs_) *
                                (permutations.within_pairs ? 1 : 2);
  // Point-group symmetry leaves one class in eight; a model Hamiltonian leaves far fewer.
  constexpr std::uint64_t kAlwaysTabulated = 1 << 20;
  if (classes <= std::max(kAlwaysTabulated, 16 * entries.size())) {
    table_.resize(std::max<std::uint64_t>(classes, 1));
    std::vector<bool> is_set(classes);
    entries_.reserve(entries.size());
    for (std::size_t i = entries.size(); i-- > 0;) {
      const TwoBodyEntry& entry = entries[i];
      const std::uint64_t place = key_of(entry);
      if (is_set[place]) continue;
      is_set[place] = true;
      table_[place] = entry.value;
      if (entry.value != 0) entries_.push_back(entry);
    }
    std::reverse(entries_.begin(), entries_.end());
    return;
  }
  entries_.assign(entries.rbegin(), entries.rend());
  std::ranges::stable_sort(entries_, {}, key_of);
  entries_.erase(std::unique(entries_.begin(), entries_.end(),
                             [&](const auto& a, const auto& b) { return key_of(a) == key_of(b); }),
                 entries_.end());
  std::erase_if(entries_, [](const TwoBodyEntry& entry) { return entry.value == 0; });
  for (const TwoBodyEntry& entry : entries_) keys_.push_back(key_of(entry));
}

double TwoBodyIntegrals::search(std::uint64_t key) const {
  const auto found = std::lower_bound(keys_.begin(), keys_.end(), key);
  return found != keys_.end() && *found == key ? entries_[found - keys_.begin()].value : 0;
}

Integrals Integrals::restricted(int orbitals, double core, const std::vector<double>& one_body,
                                TwoBodyIntegrals two_body) {
  const auto shared = std::make_shared<const TwoBodyIntegrals>(std::move(two_body));
  return {orbitals, core, {one_body, one_body}, {shared, shared}, shared};
}

std::vector<const TwoBodyIntegrals*> Integrals::distinct_blocks() const {
  std::vector<const TwoBodyIntegrals*> blocks;
  for (const TwoBodyIntegrals* block : {same_spin[kAlpha].get(), same_spin[kBeta].get(), opposite_spin.get()})
    if (std::find(blocks.begin(), blocks.end(), block) == blocks.end()) blocks.push_back(block);
  return blocks;
}

std::size_t Integrals::bytes() const {
  std::size_t sum = 2 * sizeof(double) * one_body[kAlpha].size();
  for (const TwoBodyIntegrals* block : distinct_blocks()) sum += block->bytes();
  return sum;
}

}  // namespace sigmaq
