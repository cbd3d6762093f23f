#pragma once

#include <deque>

#include "common/qmc/batch.h"

namespace sigmaq::qmc {

enum class Method : std::uint32_t { kVmc, kDmc };

// How a population samples. Times are imaginary, in 1/hartree, and like the time step they concern DMC only:
// VMC chooses its own steps, and has no error from them.
struct Parameters {
  Method method = Method::kVmc;
  std::uint64_t walkers = 128;  // a multiple of 8 wastes no part of a vector register
  double warm_up = 20;          // before anything is measured; half as long from pooled walkers
  double weight_memory = 10;    // for how long the population's growth is carried as a weight

  static auto fields(auto& m) { return std::tie(m.method, m.walkers, m.warm_up, m.weight_memory); }
};

// A fixed number of walkers, moved by one thread. On one kind of processor, the arguments fix every result.
class Population {
 public:
  // `pooled` holds any number of walkers as positions() gives them, or none. Throws std::runtime_error if it
  // holds anything else.
  Population(std::shared_ptr<const Model> model, const Parameters& parameters, RandomStream random,
             double time_step = kUsualTimeStep, std::span<const double> pooled = {});

  // Moves every walker by a few steps, at most 16, and returns what they measured: an empty block until the
  // population has warmed up. Add up as many as make a block; a run may end after any of them.
  Block advance();

  // The share of the warm-up that is done, from 0 to 1.
  double warmth() const { return std::min(1.0, double(legs_) / double(warm_legs_)); }

  // Walker by walker, x, y and z of each electron, alpha before beta. The walkers have equal weights.
  const std::vector<double>& positions() const { return positions_; }

 private:
  // A leg is what the walkers do between two computations from scratch, and in DMC between two
  // reconfigurations.
  static constexpr int kLongestLeg = 16;
  static constexpr double kLegTime = 0.16;
  static constexpr int kSettlingLegs = 16;  // of VMC, with which every population starts

  void place_walkers(std::span<const double> pooled);
  template <class Move>
  Block move_all(Move move);
  Block sample();
  Block diffuse();
  void reconfigure(double mean_weight);

  std::shared_ptr<const Model> model_;
  Parameters parameters_;
  Diffusion diffusion_;
  std::unique_ptr<Batch> batch_;
  std::mt19937_64 random_;
  std::vector<double> positions_, energies_, weights_;
  std::uint64_t legs_ = 0;
  std::uint64_t warm_legs_ = kSettlingLegs;
  std::size_t remembered_legs_ = 0;
  std::deque<double> growths_;  // logarithms, and their sum
  double carried_ = 0;
};

}  // namespace sigmaq::qmc
