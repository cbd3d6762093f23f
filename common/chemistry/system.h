#pragma once

#include <array>
#include <optional>
#include <vector>

#include "common/chemistry/integrals.h"

namespace sigmaq {

// Electrons in orbitals, as an input file describes them.
struct System {
  Integrals integrals;
  std::array<int, 2> electrons{};  // by spin
  // One label an orbital, 0 to 7, such that the irrep of a product is the XOR of the labels and H conserves
  // it. Users see label + 1. All 0 where the file has no usable point group.
  std::vector<int> orbital_irreps;
  std::optional<int> isym;  // label + 1 of the state that the file asks for; empty for none or 0
};

}  // namespace sigmaq
