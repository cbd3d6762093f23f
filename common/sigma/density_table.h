#pragma once

#include <span>
#include <vector>

#include "common/chemistry/density_matrices.h"
#include "common/sigma/pair_numbers.h"

namespace sigmaq {

// What is known of a bra and a ket, each of which lies in the unfolded sector of one label.
struct Transition {
  int bra_label = 0;
  int ket_label = 0;
  int flip = 0;          // the product of their parities under alpha <-> beta, or 0 if one of them has none
  int is_symmetric = 0;  // they are the same vector
};

struct StatePair {
  Transition transition;
  std::span<const double> bra;
  std::span<const double> ket;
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

// Assigns the overlap, and the matrices for the layout's number of `electrons`.
void unpack_densities(const Space& space, int electrons, const StatePair& states, const DensityLayout& layout,
                      const double* table, DensityMatrices& matrices);

}  // namespace sigmaq
