#pragma once

#include <span>
#include <vector>

#include "common/chemistry/density_matrices.h"
#include "common/sigma/pair_numbers.h"
#include "common/support/large_vector.h"

namespace sigmaq {

// What is known of a bra and a ket, each of which lies in the unfolded sector of one label.
struct Transition {
  int bra_label = 0;
  int ket_label = 0;
  int flip = 0;          // the product of their parities under alpha <-> beta, or 0 if one of them has none
  int is_symmetric = 0;  // they are the same vector

  bool operator==(const Transition&) const = default;
};

struct StatePair {
  Transition transition;
  std::span<const double> bra;
  std::span<const double> ket;
  // Over a product of strings, each may be given for only some rows, and is then zero in the others.
  Interval bra_rows{0, SIZE_MAX};
  Interval ket_rows{0, SIZE_MAX};
};

// The parity of a vector over the unfolded sector of `label`, if it has one exactly, and otherwise 0.
int flip_of(const Space& space, int label, std::span<const double> x);

// Where kernels add up <bra| p† r† s q |ket>: a row for each pair pr, over the pairs qs that symmetry allows.
//
// Kernels leave out what follows from the rest. For a symmetric transition the matrices are the table plus
// its transpose. With a flip they are the table plus its mirror image, and the table has no part for
// kBothAlpha. The diagonal is found apart, and what kernels add to it is ignored.
class DensityLayout {
 public:
  struct Row {
    std::ptrdiff_t offset;  // of the element of ket pair 0, were it allowed
    Interval kets;
  };

  DensityLayout(const Space& space, int electrons, const Transition& transition);

  std::size_t size() const { return size_; }
  const PairNumbers& pairs(PairKind kind) const { return *pairs_[kind]; }
  const std::vector<Row>& rows(PairKind kind) const { return rows_[kind]; }

 private:
  PairNumbersByKind pairs_;
  std::array<std::vector<Row>, 3> rows_;
  std::size_t size_ = 0;
};

// The matrices of one or two electrons, with only the elements that symmetry allows. Dense ones are up to 20
// times as large, and clearing their pages can take longer than finding them.
class DensityTable {
 public:
  // Completes the `sums` that kernels have made. States of one label must be given for the same rows.
  DensityTable(const Space& space, int electrons, const StatePair& states, DensityLayout layout, Vector sums);

  // From what `overlap` and `values` have given.
  DensityTable(int orbitals, int flip, double overlap, DensityLayout layout, Vector values)
      : orbitals_(orbitals),
        flip_(flip),
        overlap_(overlap),
        layout_(std::move(layout)),
        values_(std::move(values)) {}

  double overlap() const { return overlap_; }
  std::span<const double> values() const { return values_; }

  // Of a table for one electron.
  DensityMatrices one_body_matrices() const;

  // Of a table for two: calls visit(q, r, s, term) with terms that add up to <bra| p† r† s q |ket>, where p
  // and q have the first spin.
  template <class Visit>
  void for_each(SpinsOfPair spins, int p, const Visit& visit) const {
    const double as_given = spins[0] == kAlpha ? 1 : flip_;
    const double exchanged = spins[0] == kAlpha ? flip_ : 1;
    for (int r = 0; r < orbitals_; ++r) {
      const auto in_order = [&](int q, int s, double value) { visit(q, r, s, value); };
      if (spins[0] != spins[1]) {
        for_each_in_row(kOppositeSpins, {p, r}, as_given, in_order);
        for_each_in_row(kOppositeSpins, {r, p}, exchanged,
                        [&](int s, int q, double value) { visit(q, r, s, value); });
      } else {
        const auto [kind, factor] = part_of(spins[0]);
        for_each_in_row(kind, {std::max(p, r), std::min(p, r)}, p > r ? factor : -factor,
                        [&](int q, int s, double value) { in_order(q, s, value), in_order(s, q, -value); });
      }
    }
  }

  // See DensityMatrices::add_slab.
  void add_slab(SpinsOfPair spins, std::size_t p, std::span<double> slab) const;

 private:
  // Where the elements of equal spins are, and their factor.
  std::pair<PairKind, double> part_of(Spin spin) const {
    if (spin == kAlpha && flip_ == 0) return {kBothAlpha, 1};
    return {kBothBeta, spin == kAlpha ? flip_ : 1};
  }

  template <class Visit>
  void for_each_in_row(PairKind kind, std::array<int, 2> bra, double factor, const Visit& visit) const {
    const PairNumbers& pairs = layout_.pairs(kind);
    const std::optional<std::size_t> number = pairs.number(bra[0], bra[1]);
    if (!number || factor == 0) return;
    const DensityLayout::Row row = layout_.rows(kind)[*number];
    for (std::size_t ket = row.kets.first; ket < row.kets.last; ++ket) {
      const std::array<int, 2> orbitals = pairs.orbitals(ket);
      if (orbitals[0] < 0) break;
      visit(orbitals[0], orbitals[1], factor * values_[row.offset + ket]);
    }
  }

  // [p, q] = <bra| q† p |ket>.
  std::vector<double> one_body(Spin spin) const;
  void add_transpose(PairKind kind);
  void set_diagonal(PairKind kind, const std::vector<double>& sums, double factor);

  int orbitals_;
  int flip_;
  double overlap_ = 0;
  DensityLayout layout_;
  Vector values_;
};

}  // namespace sigmaq
