#pragma once

#include <memory>
#include <span>

#include "common/selection/candidates.h"
#include "common/selection/move_tables.h"
#include "common/selection/ranked_space.h"

namespace sigmaq {

// Sums over determinants a outside the space, for one state. With v = ⟨a|H|Ψ⟩ and Δ = ⟨a|H|a⟩ - E:
struct PerturbationSums {
  double pt2 = 0;   // -v² / Δ, Epstein and Nesbet's
  double gain = 0;  // v² / (max(Δ, 0) + |v|), which no intruder can blow up
  double norm = 0;  // the square of the coefficient that goes with that gain
};

// The integrals as a perturbation needs them, whatever the states.
struct PerturbationTables {
  PerturbationTables(const Integrals& integrals, const Symmetry& symmetry);

  OrbitalBlocks blocks;
  std::array<std::shared_ptr<const MoveTables>, 2> moves;  // by spin
};

// Every determinant that H reaches from a space belongs to one batch, so batches are independent. Batch i
// holds the rows of the strings of rank i, and the rows outside the space that the alpha one is first to
// reach. The heavier of a determinant's two strings owns it; mirrored states need only half of them.
std::size_t count_batches(const Space& space);

class Perturbation {
 public:
  struct Batch {
    std::uint32_t index;
    std::span<PerturbationSums> sums;  // by state; added to
    double* work;                      // set to a measure of its time that is the same on any machine
    BestCandidates* candidates;        // scored by the weighted sum of their gains
  };

  // The tables must outlive it.
  Perturbation(const PerturbationTables& tables, const PerturbedStates& states);

  // Leaves out most terms ⟨a|H|i⟩ c_i under `threshold`, and is exact with 0. A row that outgrows its
  // thread's share of `memory` is done in several passes.
  void run(std::span<const Batch> batches, double threshold, std::span<const double> weights,
           std::size_t memory) const;

  void write_strings(const Candidate& candidate, MutableString alpha, MutableString beta) const;

 private:
  class Thread;

  const PerturbationTables& tables_;
  std::vector<double> energies_;
  std::vector<RankedRows> sides_;
};

}  // namespace sigmaq
