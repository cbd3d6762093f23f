#pragma once

#include <memory>
#include <span>
#include <vector>

#include "common/qmc/block.h"
#include "common/qmc/model.h"

namespace sigmaq::qmc {

// Walkers with different streams, or different seeds, are independent.
struct RandomStream {
  std::uint64_t seed = 0;
  std::uint64_t stream = 0;
};

// A function's value, gradient and Laplacian at one electron.
struct Derivatives {
  double value = 0;
  Point gradient{};
  double laplacian = 0;
};

struct Diffusion {
  int steps = 0;
  double time_step = 0;
  double reference_energy = 0;
};

// What the optimisation needs of the walkers, with O = ∂J/∂parameter.
struct JastrowSamples {
  std::vector<double> energies;
  std::vector<double> logarithms;  // O, walker by walker
  std::vector<double> slopes;      // ∂(local kinetic energy)/∂parameter, walker by walker
  std::vector<double> stiffness;   // the sum over walkers of ½ ∇O_p · ∇O_q, for q <= p
};

// As many walkers as a vector register has lanes, which go through every calculation side by side. This needs
// no gathers, and is as efficient for 2 electrons as for 100.
class Batch {
 public:
  virtual ~Batch() = default;

  virtual std::size_t lanes() const = 0;

  // Takes from one walker up to lanes(), and computes all from their positions, which ends the rounding
  // errors that updates have gathered. Below, spans have one entry for each of these walkers.
  virtual void load(std::span<const double> walkers) = 0;
  virtual void store(std::span<double> walkers) const = 0;

  // VMC. `energies` become the last local energies.
  virtual Block sample(int steps, std::span<double> energies) = 0;
  // VMC that measures nothing.
  virtual void wander(int steps) = 0;
  // DMC from weights of 1. `energies` hold the last local energies, before and after.
  virtual Block diffuse(const Diffusion& diffusion, std::span<double> energies,
                        std::span<double> weights) = 0;

  virtual void add_jastrow_samples(std::span<const JastrowDerivative> derivatives,
                                   JastrowSamples& samples) = 0;

  // For checks. Ψ with one electron of each walker moved to `point`, over Ψ as it is.
  virtual std::vector<Derivatives> ratios(int electron, const Point& point) = 0;
  // For checks. The orbitals that SpinExpansion::orbitals names.
  virtual std::vector<Derivatives> orbitals(Spin spin, const Point& point) = 0;
};

// For the widest instruction set of this processor. The model must outlive the batch.
std::unique_ptr<Batch> make_batch(const Model& model, RandomStream random);
// What one takes of this thread's MemoryBudget.
double memory_of_batch(const Model& model);

// The `index`th word of a stream's key.
std::uint64_t key_word(RandomStream random, std::uint64_t index);

}  // namespace sigmaq::qmc
