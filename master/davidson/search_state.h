#pragma once

#include <array>
#include <cstdint>
#include <tuple>
#include <vector>

#include "master/davidson/vector_space.h"

// All that a search needs to go on. A checkpoint stores the `fields` of each part, and its vectors apart.
namespace sigmaq {

// A basis, its products, and the small matrices, stored by columns. The basis is whatever was multiplied,
// rounded or not, so it is only nearly orthonormal.
struct Subspace {
  Block basis{};
  Block images{};
  std::vector<double> projected{};  // basisᵀ H basis
  std::vector<double> overlap{};
  std::vector<double> previous{};  // the Ritz vectors of the step before, in this basis
  bool is_set_aside = false;       // the basis is just the Ritz vectors of the followed roots, in their order

  static auto fields(auto& m) { return std::tie(m.projected, m.overlap, m.previous, m.is_set_aside); }
};

// Where a probe looks for a missed state.
enum class ProbeDepth : std::uint8_t { kNone, kNearModel, kEveryRow };

struct ProbeState {
  ProbeDepth depth = ProbeDepth::kNone;
  double level = 0;  // the energy that it looks below
  // When it began, how many of the sector's roots lay clearly below the level, and how many not above it.
  std::uint32_t roots_below = 0;
  std::uint32_t roots_not_above = 0;
  double evidence = 0;  // that no other state lies below
  double earlier_evidence = 0;
  std::uint32_t steps = 0;  // with no depth, any steps mean that no early probe is to begin
  // Its residual and, after a step, its direction and that one's image. An early probe also has the roots as
  // they were when it began. There are none once it has become a guard state, or has found nothing early.
  Block vectors{};
  double residuals_to_settle = 0;  // how far above the last wanted root a guard state must come to lie

  std::size_t own_vectors() const { return steps == 0 ? 1 : 3; }
  bool is_early() const { return vectors.size() > own_vectors(); }

  static auto fields(auto& m) {
    return std::tie(m.depth, m.level, m.roots_below, m.roots_not_above, m.evidence, m.earlier_evidence,
                    m.steps, m.residuals_to_settle);
  }
};

// The row of a sector's model on which its lowest root has most weight.
struct Leader {
  double weight = 0;
  std::uint64_t row = 0;
};

struct SectorState {
  Subspace subspace{};
  std::vector<double> values{};     // of the roots that are followed
  std::vector<double> residuals{};  // their norms
  Leader leader{};
  double drop = 0;          // the most that a root has fallen below its model's value
  std::uint32_t steps = 0;  // of Davidson
  ProbeState probe{};
  ProbeDepth cleared = ProbeDepth::kNone;  // of the deepest probe that found nothing lower
  bool has_hidden_a_root = false;          // that a probe has found

  static auto fields(auto& m) {
    return std::tie(m.subspace, m.values, m.residuals, m.leader, m.drop, m.steps, m.probe, m.cleared,
                    m.has_hidden_a_root);
  }
  static auto blocks(auto& m) { return std::array{&m.subspace.basis, &m.subspace.images, &m.probe.vectors}; }
};

struct SearchState {
  std::uint64_t iterations = 0;
  std::uint64_t products = 0;
  std::vector<SectorState> sectors{};

  static auto fields(auto& m) { return std::tie(m.iterations, m.products, m.sectors); }
};

}  // namespace sigmaq
