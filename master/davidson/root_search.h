#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "common/simd/rounding.h"
#include "master/davidson/search_plan.h"

namespace sigmaq {

// One diagonal block of the matrix whose lowest roots are wanted.
struct SearchSector {
  VectorSpace* vectors = nullptr;
  std::size_t most_roots = SIZE_MAX;
  Block guesses{};
};

// When the models can be trusted to show where all low states are. By default, never.
struct ModelTrust {
  double expected_value = -HUGE_VAL;  // the lowest root has fallen at least this low
  double range = -HUGE_VAL;           // and no more than this above the models' lowest root matters
};

struct SearchSettings {
  std::size_t roots = 1;
  std::uint32_t most_steps = 1000;  // of Davidson in one sector, and of one probe
  bool is_memory_tight = false;
  bool shares_passes = false;    // one more vector adds little to a product, so probes begin early
  bool checks_products = false;  // throw when a product is not that of a symmetric matrix
  bool follows_guesses = false;  // they are known to be the wanted roots, so no lower ones are sought
  int layers_of_guesses = kExactLayers;
  // Given the row that leads the lowest root.
  std::function<ModelTrust(std::size_t sector, std::size_t row)> judge_models = [](std::size_t, std::size_t) {
    return ModelTrust();
  };
};

struct Root {
  std::size_t sector;
  int index;  // in its sector
  double value;
  double residual;
};

// Among those that a search follows, lowest first.
std::vector<Root> lowest_roots(const SearchState& search, const std::vector<SearchSector>& sectors,
                               std::size_t count);

// Finds the lowest roots of a block-diagonal matrix, in two phases that take turns.
//
// Converging: the wanted roots start from the guesses and the lowest roots of the sectors' models, and
// Davidson improves them. It never leaves the symmetry or the neighbourhood of its starts, so it may miss
// states. Probing: each sector that may hide a lower state gets a Probe, and what that finds joins the roots.
// Where vectors share a pass over H, a probe first tries to clear its sector during the converging.
class RootSearch {
 public:
  // `saved`, unless it has no sectors, is the state of an earlier search on the same sectors and roots.
  // A basis with no images stands for just the Ritz vectors, which are then multiplied again.
  RootSearch(std::vector<SearchSector> sectors, SearchSettings settings, SearchState saved = {});
  RootSearch(const RootSearch&) = delete;
  RootSearch& operator=(const RootSearch&) = delete;
  ~RootSearch();

  enum class Outcome { kConverged, kOutOfSteps, kStalled };

  // Calls `after_step` after each product, and ends if that throws. It may be called again.
  Outcome converge(double tolerance, const std::function<void()>& after_step);

  // Lowest first; fewer than asked if the matrix has no more, or if the search has not reached them yet.
  std::vector<Root> roots() const;
  // Its Ritz vector, and that times H.
  std::pair<VectorHandle, VectorHandle> vector_and_image(const Root& root);
  const SearchState& state() const { return state_; }

 private:
  struct Sector;

  Situation situation(double tolerance = 0) const;
  Sector& opened(std::size_t sector);

  bool improve(const Improve& work);
  std::size_t take_davidson_step(std::size_t sector, std::vector<int> active, Block starts, int layers);
  void revive(std::size_t sector);
  Block start_vectors(const Improve& work);
  void add_guard(const AddGuard& action);
  void set_aside(const SetAside& action);

  double trusted_reach(bool has_converged);
  void consider_early_probe(const Improve& work, double tolerance);
  bool begin_next_probe(double tolerance);
  void advance_probe(std::size_t sector);
  void take_finding(std::size_t sector, Block trial, Block image);
  void end_probe(const EndProbe& action);

  SearchSettings settings_;
  SearchState state_;
  std::vector<SearchSector> given_;  // without their guesses
  std::vector<SectorOutline> outlines_;
  std::vector<Sector> sectors_;
  std::map<std::pair<std::size_t, std::size_t>, ModelTrust> trust_;  // by sector and leading row
};

}  // namespace sigmaq
