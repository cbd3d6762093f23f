#pragma once

#include <array>
#include <cstdint>
#include <future>
#include <optional>
#include <vector>

#include "common/qmc/trial_function.h"

namespace sigmaq::qmc {

// How to get the determinants of all strings of one spin from that of a reference. With A the occupied
// orbitals at the electrons and B the others, a string's determinant over the reference's is a minor of
// T = A⁻¹B. Each minor is expanded along its last column into smaller ones, which many share.
//
// Values live in slots: first a 1, then T column by column, then the minors that others need, by rising size,
// and last the leaves, which none needs.
struct MinorTable {
  struct Term {
    std::uint32_t entry;  // the slots of an entry of T and of its cofactor; signs alternate, from +
    std::uint32_t minor;
  };

  // Minors of one size in adjacent slots, with `size` terms each.
  struct Run {
    std::uint32_t size = 0;
    std::uint32_t first_slot = 0;
    std::uint32_t count = 0;
    std::size_t first_term = 0;
  };

  struct Place {
    std::uint32_t slot;
    float sign;
  };

  // Columns of the orbitals. Where the occupied ones are fewer than the electrons, blends complete A.
  std::vector<std::uint32_t> occupied;
  std::vector<std::uint32_t> empty;
  std::vector<Run> inner;
  std::vector<Run> leaves;
  std::vector<Term> terms;
  std::vector<Place> strings;
  std::uint32_t first_leaf = 0;
  std::uint32_t slots = 0;
  // Large entries of T cancel in the minors. Up to this size, rounding stays near 1e-6 of Ψ at the worst.
  double largest_entry = 0;
};

// The distinct strings of one spin, heaviest first.
struct SpinExpansion {
  std::vector<int> orbitals;       // those that some string occupies: the columns
  std::vector<MinorTable> tables;  // with the first few strings as references
  // Over orbitals on distant fragments, those strings may all vanish where others do not. This table's
  // reference has the orbitals that all strings share, and random blends of the others, so it vanishes only
  // by chance. It needs more minors, is planned when it is first wanted, and is absent if they are too many.
  std::shared_future<std::optional<MinorTable>> blended_table;
  // String s forms determinants start[s] to start[s + 1] with strings of the other spin.
  std::vector<std::size_t> start;
  std::vector<std::uint32_t> partners;
  std::vector<double> coefficients;
};

// Throws InputError if the minors would be too many.
std::array<SpinExpansion, 2> lay_out_expansion(const TrialFunction& trial);

}  // namespace sigmaq::qmc
