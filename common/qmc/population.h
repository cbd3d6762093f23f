#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "common/qmc/block.h"
#include "common/qmc/parameters.h"
#include "common/qmc/trial_function.h"

namespace sigmaq::qmc {

// A trial function laid out for sampling. It never changes, so threads share one.
struct Model;
std::shared_ptr<const Model> prepare_model(const TrialFunction& trial);

// Populations with different streams, or different seeds, are independent.
struct RandomStream {
  std::uint64_t seed = 0;
  std::uint64_t stream = 0;
};

// A fixed number of walkers, moved by one thread. On one kind of processor, the arguments fix every result.
class Population {
 public:
  // `pooled` holds any number of walkers as positions() gives them, or none. Throws std::runtime_error if it
  // holds anything else.
  Population(std::shared_ptr<const Model> model, const Parameters& parameters, RandomStream random,
             std::span<const double> pooled = {});
  Population(Population&&) noexcept;
  Population& operator=(Population&&) noexcept;
  ~Population();

  // Moves every walker by a few steps, at most 16, and returns what they measured: an empty block until the
  // population has warmed up. Add up as many as make a block; a run may end after any of them.
  Block advance();

  // The share of the warm-up that is done, from 0 to 1.
  double warmth() const;

  // Walker by walker, x, y and z of each electron, alpha before beta. The walkers have equal weights.
  std::vector<double> positions() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace sigmaq::qmc
