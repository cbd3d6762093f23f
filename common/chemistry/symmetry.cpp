#include "common/chemistry/symmetry.h"

#include <algorithm>
#include <bitset>
#include <cmath>
#include <numeric>

namespace sigmaq {
namespace {

// Calls visit(p, q, r, s, value) for each term; a one-electron term has r = s, which no label can see.
template <class Visit>
void for_each_term(const Integrals& integrals, Visit visit) {
  for (const Spin spin : {kAlpha, kBeta})
    for (int p = 0; p < integrals.orbitals; ++p)
      for (int q = 0; q < p; ++q) visit(p, q, 0, 0, integrals.h(spin, p, q));
  for (const TwoBodyIntegrals* block : integrals.distinct_blocks())
    for (const TwoBodyEntry& entry : block->entries()) visit(entry.p, entry.q, entry.r, entry.s, entry.value);
}

// Bit g of string p says whether orbital p is odd under generator g. At first every orbital has a generator
// of its own, and each term that is odd under some generators merges them so that one is lost.
StringList parities_that_hold(const Integrals& integrals, double threshold) {
  StringList parity(integrals.orbitals, integrals.orbitals);
  for (int p = 0; p < integrals.orbitals; ++p) toggle(parity[p], p);
  std::vector<Word> odd(parity.words());
  for_each_term(integrals, [&](int p, int q, int r, int s, double value) {
    int lost = -1;
    for (std::size_t w = 0; w < odd.size(); ++w) {
      odd[w] = parity[p][w] ^ parity[q][w] ^ parity[r][w] ^ parity[s][w];
      if (odd[w] != 0) lost = int(64 * w) + std::countr_zero(odd[w]);
    }
    if (lost < 0 || std::abs(value) <= threshold) return;
    for (int orbital = 0; orbital < integrals.orbitals; ++orbital)
      if (occupies(parity[orbital], lost))
        for (std::size_t w = 0; w < odd.size(); ++w) parity[orbital][w] ^= odd[w];
  });
  return parity;
}

// Sets of orbitals that are linearly independent over GF(2).
class IndependentSets {
 public:
  template <class Holds>
  bool add(int orbitals, Holds holds) {
    std::bitset<kMostOrbitals> set;
    for (int p = 0; p < orbitals; ++p) set[p] = holds(p);
    for (const auto& [pivot, known] : sets_)
      if (set[pivot]) set ^= known;
    if (set.none()) return false;
    int pivot = 0;
    while (!set[pivot]) ++pivot;
    sets_.emplace_back(pivot, set);
    return true;
  }

 private:
  std::vector<std::pair<int, std::bitset<kMostOrbitals>>> sets_;
};

bool has_fragments(const Integrals& integrals) {
  constexpr double kWeakLink = 1e-3;
  std::vector<int> fragment(integrals.orbitals);
  std::iota(fragment.begin(), fragment.end(), 0);
  for_each_term(integrals, [&](int p, int q, int r, int s, double value) {
    for (const auto& [from, to] : {std::pair(p, q), std::pair(r, s)})
      if (fragment[from] != fragment[to] && std::abs(value) > kWeakLink)
        std::ranges::replace(fragment, int(fragment[from]), int(fragment[to]));
  });
  return std::ranges::adjacent_find(fragment, std::not_equal_to()) != fragment.end();
}

Symmetry symmetry_above(const Integrals& integrals, const std::vector<int>& irreps, double threshold) {
  const int n = integrals.orbitals;
  Symmetry symmetry{irreps};
  for (const int irrep : irreps)
    symmetry.bits = std::max<int>(symmetry.bits, std::bit_width(unsigned(irrep)));
  symmetry.irrep_bits = symmetry.bits;
  IndependentSets known;
  known.add(n, [](int) { return true; });  // the parity of the electron count splits nothing
  for (int bit = 0; bit < symmetry.irrep_bits; ++bit)
    known.add(n, [&](int p) { return (irreps[p] >> bit & 1) != 0; });
  const StringList parity = parities_that_hold(integrals, threshold);
  for (int generator = 0; generator < n && symmetry.bits < kMostLabelBits; ++generator) {
    const auto is_odd = [&](int p) { return occupies(parity[p], generator); };
    if (!known.add(n, is_odd)) continue;
    for (int p = 0; p < n; ++p) symmetry.labels[p] |= int(is_odd(p)) << symmetry.bits;
    ++symmetry.bits;
  }
  const std::vector<int>& labels = symmetry.labels;
  double squares = 0;
  for_each_term(integrals, [&](int p, int q, int r, int s, double value) {
    const int change = labels[p] ^ labels[q] ^ labels[r] ^ labels[s];
    constexpr int kPermutations = 8;
    if (change != 0 && symmetry.irrep_of(change) == 0) squares += kPermutations * value * value;
  });
  symmetry.leak = std::sqrt(squares);
  symmetry.has_fragments = has_fragments(integrals);
  return symmetry;
}

}  // namespace

Symmetry find_symmetry(const Integrals& integrals, const std::vector<int>& orbital_irreps,
                       double allowed_leak) {
  for (const double share : {0.3, 1e-2, 1e-4}) {
    Symmetry symmetry = symmetry_above(integrals, orbital_irreps, share * allowed_leak);
    if (symmetry.leak <= allowed_leak) return symmetry;
  }
  return symmetry_above(integrals, orbital_irreps, 0);
}

}  // namespace sigmaq
