#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <vector>

#include "master/davidson/block_operator.h"
#include "master/davidson/care.h"
#include "master/davidson/search_state.h"

namespace sigmaq {

// One diagonal block of the matrix whose lowest roots are wanted.
struct SearchBlock {
  BlockOperator* matrix = nullptr;
  // Family 0 always counts. Another counts only if its lowest root is not above family 0's lowest.
  int family = 0;
  std::size_t most_roots = std::numeric_limits<std::size_t>::max();
  std::vector<Vector> guesses;
};

struct SearchSettings {
  std::size_t roots = 1;
  std::uint32_t most_steps = 1000;  // in one block
  bool is_memory_tight = false;
  bool checks_products = false;  // throw when a product is not that of a symmetric matrix
  ScratchFolder scratch{};
  bool may_fall_apart = false;   // a block may hold pieces that are not coupled at all
  bool follows_guesses = false;  // they are known to be the wanted roots, so no scout looks for lower ones
};

// An upper estimate of the bytes that a search holds at once.
struct SearchMemory {
  double basis;  // may go to the scratch folder
  double other;
};

SearchMemory search_memory(const SearchSettings& settings, std::size_t blocks, double largest_block,
                           int threads);

struct Root {
  std::size_t block;
  int index;  // in its block
  double value;
  double residual;
};

// Finds the lowest roots of a block-diagonal matrix. Every block gets a model, and the wanted roots start
// from the models' lowest. Davidson alone would then never leave their symmetry, named or not. So each block
// with rivals, roots of its model that could still fall below the last wanted one, gets a scout: a random mix
// of them, followed until it is clearly above.
class RootSearch {
 public:
  // `saved`, unless empty, is the state of an earlier search on the same blocks and roots.
  RootSearch(std::vector<SearchBlock> blocks, const SearchSettings& settings, SearchState saved = {});
  RootSearch(const RootSearch&) = delete;
  RootSearch& operator=(const RootSearch&) = delete;
  ~RootSearch();

  // Calls `monitor` after each step with the largest residual of the roots, and goes on while that returns
  // true. Returns whether the roots are under `tolerance` and every guard is settled. It may be called again.
  bool converge(double tolerance, const std::function<bool(double)>& monitor);

  // Lowest first; fewer than asked if the matrix has no more, or if the search has not reached them yet.
  std::vector<Root> roots() const;
  Vector vector_of(const Root& root) const;
  Vector image_of(const Root& root) const;
  const SearchState& state() const { return state_; }

 private:
  struct Block;
  struct Plan;

  std::vector<double> thresholds() const;
  Care present_care() const;
  Plan plan_for(std::size_t block, double threshold, const Care& care, double tolerance) const;
  bool step(const Plan& plan);
  void open(std::size_t block);

  std::vector<Vector> start_vectors(const Plan& plan);
  Vector scout_vector(const Plan& plan, const std::function<double()>& noise) const;
  Vector from_model(std::size_t block, const std::function<double(std::size_t)>& amplitude) const;

  SearchSettings settings_;
  SearchState state_;
  std::vector<Block> blocks_;
  bool is_thorough_ = false;
};

}  // namespace sigmaq
