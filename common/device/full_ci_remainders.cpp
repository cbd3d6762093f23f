#include "common/device/full_ci_remainders.h"

#include <numeric>

namespace sigmaq::device {
namespace {

Lists<Removal> parents_by_holes(const StringSet& strings, const Symmetry& symmetry) {
  StringList holes = strings.list();
  for (std::size_t id = 0; id < holes.size(); ++id)
    for (int p = 0; p < holes.orbitals(); ++p) toggle(holes[id], p);
  Lists<Removal> parents =
      find_removals({holes, symmetry, StringSet::Order::kAsGiven}, symmetry, 1).parents();
  // The sign counts the electrons below the orbital, which are those places that are no holes.
  for (Removal& parent : parents.items) parent.tag ^= parent.removed() % 2;
  return parents;
}

}  // namespace

// By the scratch that each way needs for a determinant.
bool groups_by_holes(const Space& space) {
  const double n = space.orbitals(), alpha = space.electrons(kAlpha), beta = space.electrons(kBeta);
  return (n - alpha) * (n - beta) / (beta + 1) < alpha * beta / (n - beta + 1);
}

Integrals beside_groups_by_holes(const Integrals& integrals, const Space& space) {
  const std::size_t n = integrals.orbitals;
  Integrals result = integrals;
  double constant = 0;
  integrals.opposite_spin->for_each(
      [&](std::size_t p, std::size_t q, std::size_t r, std::size_t s, double value) {
        if (r == s) result.one_body[kAlpha][p * n + q] += value;
        if (p == q) result.one_body[kBeta][r * n + s] += value;
        if (p == q && r == s) constant -= value;
      });
  // The two sums may be rounded differently.
  if (integrals.spins_are_alike()) result.one_body[kBeta] = result.one_body[kAlpha];
  for (std::vector<double>& one_body : result.one_body)
    for (std::size_t p = 0; p < n; ++p)
      one_body[p * n + p] += constant / (space.electrons(kAlpha) + space.electrons(kBeta));
  return result;
}

OrderedRemainders::OrderedRemainders(const Space& space, Spin spin)
    : first_of_label(space.symmetry.label_count() + 1) {
  const StringSet& strings = *space.strings[spin];
  const Lists<Removal> unordered = groups_by_holes(space)
                                       ? parents_by_holes(strings, space.symmetry)
                                       : find_removals(strings, space.symmetry, 1).parents();
  const auto key_of = [&](std::size_t remainder) {
    const Removal first = unordered[remainder].front();
    return std::tuple(strings.label(first.other) ^ space.symmetry.labels[first.removed()], first.other,
                      remainder);
  };
  std::vector<std::size_t> order(unordered.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, key_of);
  for (const std::size_t remainder : order) {
    ++first_of_label[std::get<0>(key_of(remainder)) + 1];
    for (const Removal parent : unordered[remainder]) parents.items.emplace_back() = parent;
    parents.close_list();
  }
  std::partial_sum(first_of_label.begin(), first_of_label.end(), first_of_label.begin());
}

}  // namespace sigmaq::device
