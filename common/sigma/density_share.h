#pragma once

#include "common/sigma/density_kernel.h"
#include "common/sigma/trial_vector.h"

namespace sigmaq {

// One share of the density matrices between two states of a product of strings, which come a layer at a time.
// The matrices are linear in the ket, so of the states it keeps only its own rows.
class DensityShare {
 public:
  // The ket is widened to doubles in so many blocks of rows, one at a time.
  static constexpr std::size_t kKetBlocks = 16;

  // The space must outlive it.
  DensityShare(const Space& space, const Transition& transition, int order, Share share);

  // All layers of the bra come first.
  void add_to_bra(const TrialVector& layer);
  void add_to_ket(const TrialVector& layer);
  int layers() const { return layers_; }
  const Transition& transition() const { return transition_; }

  // For one electron and, at order 2, for two. They add up over the shares.
  std::vector<DensityTable> tables() &&;

 private:
  struct Slab {
    Interval rows;
    Vector x;  // padded

    Slab(const Space& unfolded, Interval rows);
    void add(const Space& unfolded, const TrialVector& layer);
  };

  struct OfOrder {
    std::unique_ptr<DensityKernel> kernel;
    DensityLayout layout;
    Vector sums;
  };

  StatePair with_ket(const Slab& ket) const { return {transition_, bra_.x, ket.x, bra_.rows, ket.rows}; }

  const Space& space_;
  Transition transition_;
  int layers_ = 0;
  Space bra_sector_;
  Space ket_sector_;
  Slab bra_;
  std::optional<Slab> ket_;  // the same rows, where the diagonal needs them
  std::vector<OfOrder> orders_;
};

}  // namespace sigmaq
