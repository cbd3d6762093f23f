#pragma once

#include <vector>

#include "common/chemistry/integrals.h"

namespace sigmaq {

constexpr int kMostLabelBits = 6;

// An abelian symmetry of H: each orbital has a label, and H conserves the XOR of the electrons' labels.
// The low bits of a label are the input's irrep, and the rest are symmetries that the input does not name.
struct Symmetry {
  std::vector<int> labels;
  int irrep_bits = 0;
  int bits = 0;
  double leak = 0;  // 2-norm of the integrals that the unnamed symmetries neglect

  bool has_fragments = false;  // electrons hardly move between some sets of orbitals, so each keeps its count

  int label_count() const { return 1 << bits; }
  int irrep_of(int label) const { return label & ((1 << irrep_bits) - 1); }

  int label_of(String string) const {
    int label = 0;
    for_each_orbital(string, [&](int orbital) { label ^= labels[orbital]; });
    return label;
  }
};

// Adds to the named irreps the Z2 symmetries that hold to within `allowed_leak`.
Symmetry find_symmetry(const Integrals& integrals, const std::vector<int>& orbital_irreps,
                       double allowed_leak);

}  // namespace sigmaq
