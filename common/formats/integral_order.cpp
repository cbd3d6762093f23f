#include "common/formats/integral_order.h"

#include "common/formats/permutation_symmetry.h"

namespace sigmaq {
namespace {

// Between electrons, (pp|qq) is never smaller than |(pq|pq)|. The swap exchanges the two.
struct CoulombBound {
  bool holds_as_read = true;
  bool holds_if_swapped = true;

  explicit CoulombBound(const ListedIntegrals& listed) {
    const std::size_t n = listed.orbitals;
    std::vector<double> coulomb(n * n);
    std::vector<double> exchange(n * n);
    for (const auto [p, q, r, s, value] : listed.two_body) {
      if (p == q && r == s) coulomb[std::max(p, r) * n + std::min(p, r)] = value;
      if (p == r && q == s) exchange[std::max(p, q) * n + std::min(p, q)] = value;
    }
    for (std::size_t pair = 0; pair < n * n; ++pair) {
      if (pair % (n + 1) == 0) continue;  // p = q
      holds_as_read &= coulomb[pair] + kIntegralNoise >= std::abs(exchange[pair]);
      holds_if_swapped &= exchange[pair] + kIntegralNoise >= std::abs(coulomb[pair]);
    }
  }
};

// How the entries fall into the classes of eight that real orbitals make equal.
struct EightFoldFit {
  bool agrees;
  bool repeats;

  EightFoldFit(int orbitals, const std::vector<TwoBodyEntry>& entries) {
    const TwoBodyIntegrals block(orbitals, {}, entries);
    agrees = std::ranges::none_of(entries, [&](const TwoBodyEntry& e) {
      return differ_beyond_noise(e.value, block(e.p, e.q, e.r, e.s));
    });
    repeats = std::ranges::count_if(entries, [](const TwoBodyEntry& e) { return e.value != 0; }) >
              std::ssize(block.entries());
  }
};

}  // namespace

IntegralOrder find_integral_order(const ListedIntegrals& listed, bool is_molecule) {
  const CoulombBound bound(listed);
  if (bound.holds_as_read && !bound.holds_if_swapped) return IntegralOrder::kAsRead;

  // In the wrong order, distinct integrals fall into one class. That holds for models too, which need not
  // obey the bound.
  std::vector<TwoBodyEntry> swapped = listed.two_body;
  swap_middle_indices(swapped);
  const EightFoldFit as_read(listed.orbitals, listed.two_body);
  const EightFoldFit if_swapped(listed.orbitals, swapped);
  if (as_read.agrees != if_swapped.agrees)
    return as_read.agrees ? IntegralOrder::kAsRead : IntegralOrder::kSwapped;
  if (bound.holds_if_swapped && !bound.holds_as_read)
    return is_molecule ? IntegralOrder::kSwapped : IntegralOrder::kUnclear;
  // A contact interaction is the same in both orders, but a list without repeats is complete in only one.
  const bool is_contact = bound.holds_as_read && bound.holds_if_swapped;
  return is_contact && as_read.repeats && !if_swapped.repeats ? IntegralOrder::kSwapped
                                                              : IntegralOrder::kAsRead;
}

void swap_middle_indices(std::vector<TwoBodyEntry>& entries) {
  for (TwoBodyEntry& entry : entries) std::swap(entry.q, entry.r);
}

}  // namespace sigmaq
