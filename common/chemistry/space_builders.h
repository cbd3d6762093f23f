#pragma once

#include <array>
#include <vector>

#include "common/chemistry/space.h"

namespace sigmaq {

// Repeats are dropped, and the order of the input does not matter.
Space list_space(const DeterminantList& list, const Symmetry& symmetry);
Space product_space(const StringList& alpha, const StringList& beta, const Symmetry& symmetry);

// The same list, with strings side by side that have emptied the same orbitals of its commonest string. Such
// strings share most remainders, so a run of rows repeats little of the others' work. Any other space, and a
// list with several labels, stays as it is. Checkpoints depend on this order.
Space ordered_by_holes(const Space& space);

// All determinants within `level` excitations of a reference; any level from the electron count up is full
// CI.
struct Excitations {
  std::array<std::vector<int>, 2> occupied;  // by spin, in the reference
  int level = 0;
};

Space excitation_space(const Excitations& excitations, const Symmetry& symmetry);

// The size of that space, without building it.
struct SpaceSize {
  std::vector<double> determinants;  // by label
  std::array<double, 2> strings{};   // by spin
};

SpaceSize count_excitations(const Excitations& excitations, const Symmetry& symmetry);
SpaceSize count_determinants(const Space& space);

// Calls visit(chosen) for each way to choose `count` of `items`.
template <class Visit>
void for_each_choice(const std::vector<int>& items, int count, const Visit& visit) {
  const int size = int(items.size());
  if (count < 0 || count > size) return;
  std::vector<int> places(count);
  std::vector<int> chosen(count);
  for (int i = 0; i < count; ++i) places[i] = i;
  while (true) {
    for (int i = 0; i < count; ++i) chosen[i] = items[places[i]];
    visit(chosen);
    int moved = count - 1;
    while (moved >= 0 && places[moved] == size - count + moved) --moved;
    if (moved < 0) return;
    ++places[moved];
    for (int i = moved + 1; i < count; ++i) places[i] = places[i - 1] + 1;
  }
}

}  // namespace sigmaq
