#pragma once

#include <memory>
#include <span>

#include "common/selection/candidates.h"
#include "common/selection/move_tables.h"
#include "common/selection/ranked_space.h"

namespace sigmaq {

// Sums over determinants a outside the space, for one state. With v = ⟨a|H|Ψ⟩ and Δ = ⟨a|H|a⟩ - E:
struct PerturbationSums {
  double pt2 = 0;           // -v² / Δ, Epstein and Nesbet's
  double gain = 0;          // v² / (max(Δ, 0) + |v|), which no intruder can blow up
  double norm = 0;          // the square of the coefficient that goes with that gain
  double pt2_variance = 0;  // of a sampled PT2; an unbiased estimate, so a single batch's may be negative

  void operator+=(const PerturbationSums& more) {
    pt2 += more.pt2, gain += more.gain, norm += more.norm, pt2_variance += more.pt2_variance;
  }
};

// Which terms ⟨a|H|i⟩ c_i count. With a threshold of 0 all do, and the sums are exact. Otherwise most smaller
// ones are dropped, or sampled if there is a seed. A sample gives only the PT2 and its variance.
struct Screening {
  double threshold = 0;
  std::optional<std::uint64_t> seed{};
};

// The integrals as a perturbation needs them, whatever the states.
struct PerturbationTables {
  PerturbationTables(const Integrals& integrals, const Symmetry& symmetry);

  OrbitalBlocks blocks;
  std::array<std::shared_ptr<const MoveTables>, 2> moves;  // by spin
};

// Every determinant that H reaches from a space belongs to one batch, so batches are independent. Batch i
// holds the rows of the strings of rank i, and the rows outside the space that the alpha one reaches most
// strongly. The heavier of a determinant's two strings owns it; mirrored states need only half of them.
std::size_t count_batches(const Space& space);

class Perturbation {
 public:
  struct Batch {
    std::uint32_t index;

    BestCandidates* candidates;  // scored by the weighted sum of their gains
  };

  // The tables must outlive it.
  Perturbation(const PerturbationTables& tables, const PerturbedStates& states);

  // Returns the sums by batch, then by state. A row that outgrows its thread's share of `memory` is done in
  // several parts, with the same result.
  std::vector<PerturbationSums> run(std::span<const Batch> batches, const Screening& screening,
                                    std::span<const double> weights, std::size_t memory) const;

  void write_strings(const Candidate& candidate, MutableString alpha, MutableString beta) const;

 private:
  class Thread;

  const PerturbationTables& tables_;
  std::vector<double> energies_;
  std::vector<RankedRows> sides_;
};

}  // namespace sigmaq
