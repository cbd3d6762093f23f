#include "common/qmc/batch.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "common/qmc/basis.h"
#include "common/qmc/cusp.h"
#include "common/support/large_vector.h"
#include "common/support/memory_budget.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/qmc/batch.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// Highway's own parts come after it.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
// clang-format off
#include "common/qmc/lanes/real.h"
#include "common/qmc/lanes/random.h"
#include "common/qmc/lanes/orbitals.h"
#include "common/qmc/lanes/minors.h"
#include "common/qmc/lanes/determinants.h"
#include "common/qmc/lanes/correlation.h"
#include "common/qmc/lanes/psi.h"
#include "common/qmc/lanes/energy.h"
#include "common/qmc/lanes/moves.h"
// clang-format on

namespace sigmaq::qmc::HWY_NAMESPACE {

// A Block for each lane.
struct Tally {
  Real weight, energy, energy_squared, kinetic, potential, acceptance;
  Triple electrons;  // the sum of their positions
};

class LaneBatch final : public Batch {
 public:
  LaneBatch(const Model& model, RandomStream random)
      : psi_(model), model_(model), random_(random), hamiltonian_(model), mover_(model) {}

  std::size_t lanes() const override { return kLanes; }

  void load(std::span<const double> walkers) override {
    walkers_ = walkers.size() / model_.coordinates();
    psi_.load(walkers.data(), walkers_);
  }

  void store(std::span<double> walkers) const override {
    double* next = walkers.data();
    for (const Triple& position : psi_.positions())
      for (const Real* x : {&position.x, &position.y, &position.z})
        write_lanes(*x, next++, walkers_, model_.coordinates());
  }

  Block sample(int steps, std::span<double> energies) override {
    Tally tally{};
    mover_.jump(psi_, random_);
    for (int step = 0; step < steps; ++step) {
      const Sweep sweep = mover_.sweep(psi_, random_, 0);
      const LocalEnergy local = hamiltonian_.measure(psi_, random_, 0);
      count(tally, 1, local, sweep);
      if (step + 1 == steps) write_lanes(local.kinetic + local.potential, energies.data(), walkers_);
    }
    return block_of(tally, steps);
  }

  void wander(int steps) override {
    mover_.jump(psi_, random_);
    for (int step = 0; step < steps; ++step) mover_.sweep(psi_, random_, 0);
  }

  // A walker branches only for the time that it really diffuses, so one that is stuck does not multiply. The
  // limit on the rate is that of Zen, Sorella, Gillan, Michaelides and Alfè (2016), which is size-consistent.
  Block diffuse(const Diffusion& diffusion, std::span<double> energies, std::span<double> weights) override {
    const double limit = 0.2 * std::sqrt(model_.all_electrons() / diffusion.time_step);
    Tally tally{};
    Real weight = 1;
    Real energy = read_lanes(energies.data(), walkers_);
    for (int step = 0; step < diffusion.steps; ++step) {
      const Sweep sweep = mover_.sweep(psi_, random_, diffusion.time_step);
      const LocalEnergy local = hamiltonian_.measure(psi_, random_, diffusion.time_step);
      const Real before = min(max(diffusion.reference_energy - energy, -limit), limit);
      energy = local.kinetic + local.potential;
      const Real after = min(max(diffusion.reference_energy - energy, -limit), limit);
      weight *= exp(0.5 * diffusion.time_step * sweep.diffused * (before + after));
      count(tally, weight, local, sweep);
      if (!model_.semilocal_parts.empty()) Mover::hop(psi_, hamiltonian_.hops());
    }
    write_lanes(energy, energies.data(), walkers_);
    write_lanes(weight, weights.data(), walkers_);
    return block_of(tally, diffusion.steps);
  }

  void add_jastrow_samples(std::span<const JastrowDerivative> derivatives, JastrowSamples& samples) override {
    const std::size_t size = derivatives.size();
    const std::size_t first = samples.energies.size();
    samples.energies.resize(first + walkers_);
    samples.logarithms.resize((first + walkers_) * size);
    samples.slopes.resize((first + walkers_) * size);
    samples.stiffness.resize(size * size);
    const LocalEnergy local = hamiltonian_.measure(psi_, random_, 0);
    write_lanes(local.kinetic + local.potential, &samples.energies[first], walkers_);

    const std::size_t coordinates = model_.coordinates();
    gradients_.resize(size * coordinates);
    Correlation correlation(model_, psi_.positions());
    for (std::size_t p = 0; p < size; ++p) {
      correlation.load(derivatives[p].form);
      Real logarithm = 0;
      Real slope = 0;
      Real* gradient = &gradients_[p * coordinates];
      for (std::size_t i = 0; i < psi_.positions().size(); ++i) {
        correlation.focus(i);
        const Field terms = correlation.terms_at(psi_.positions()[i]);
        logarithm += terms.value;
        slope -= 0.5 * terms.laplacian + dot(terms.gradient, hamiltonian_.drifts()[i]);
        for (const Real* x : {&terms.gradient.x, &terms.gradient.y, &terms.gradient.z}) *gradient++ = *x;
      }
      write_lanes(logarithm / derivatives[p].electrons_a_term, &samples.logarithms[first * size + p],
                  walkers_, size);
      write_lanes(slope, &samples.slopes[first * size + p], walkers_, size);
      for (std::size_t q = 0; q <= p; ++q)
        samples.stiffness[p * size + q] +=
            0.5 * total(dot(&gradients_[p * coordinates], &gradients_[q * coordinates], coordinates));
    }
  }

  std::vector<Derivatives> ratios(int electron, const Point& point) override {
    psi_.focus<true>(electron);
    Field ratio = psi_.try_at<true>(triple(point));
    psi_.prepare_ratios();
    ratio.value = psi_.ratio_at(triple(point));
    return by_lane(ratio, walkers_);
  }

  std::vector<Derivatives> orbitals(Spin spin, const Point& point) override {
    LargeVector<Field> fields(model_.orbitals.columns[spin]);
    psi_.orbitals().evaluate(spin, triple(point), fields.data());
    std::vector<Derivatives> result(fields.size());
    for (std::size_t p = 0; p < fields.size(); ++p) result[p] = by_lane(fields[p], 1)[0];
    return result;
  }

 private:
  static std::vector<Derivatives> by_lane(const Field& f, std::size_t count) {
    std::array<std::array<double, kLanes>, 5> parts{};
    std::size_t k = 0;
    for (const Real* part : {&f.value, &f.gradient.x, &f.gradient.y, &f.gradient.z, &f.laplacian})
      write_lanes(*part, parts[k++].data(), kLanes);
    std::vector<Derivatives> result(count);
    for (std::size_t lane = 0; lane < count; ++lane)
      result[lane] = {parts[0][lane], {parts[1][lane], parts[2][lane], parts[3][lane]}, parts[4][lane]};
    return result;
  }

  HWY_INLINE double total(Real a) const { return sum_of_lanes(only(hn::FirstN(Tag(), walkers_), a)); }

  HWY_INLINE void count(Tally& tally, Real weight, const LocalEnergy& local, const Sweep& sweep) const {
    const Real energy = local.kinetic + local.potential;
    tally.weight += weight;
    tally.energy += weight * energy;
    tally.energy_squared += weight * energy * energy;
    tally.kinetic += weight * local.kinetic;
    tally.potential += weight * local.potential;
    tally.acceptance += weight * sweep.acceptance;
    for (const Triple& position : psi_.positions()) tally.electrons += weight * position;
  }

  Block block_of(const Tally& tally, int steps) const {
    const Triple dipole = tally.weight * triple(model_.nuclear_dipole) - tally.electrons;
    return {walkers_ * steps,
            total(tally.weight),
            total(tally.energy),
            total(tally.energy_squared),
            total(tally.kinetic),
            total(tally.potential),
            {total(dipole.x), total(dipole.y), total(dipole.z)},
            total(tally.acceptance)};
  }

  Psi psi_;
  const Model& model_;
  Random random_;
  Hamiltonian hamiltonian_;
  Mover mover_;
  std::size_t walkers_ = 0;
  LargeVector<Real> gradients_;  // of each ∂J/∂parameter
};

std::unique_ptr<Batch> make_lane_batch(const Model& model, RandomStream random) {
  return std::make_unique<LaneBatch>(model, random);
}

}  // namespace sigmaq::qmc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sigmaq::qmc {

HWY_EXPORT(make_lane_batch);

std::unique_ptr<Batch> make_batch(const Model& model, RandomStream random) {
  return HWY_DYNAMIC_DISPATCH(make_lane_batch)(model, random);
}

double memory_of_batch(const Model& model) {
  const double before = memory_used();
  const std::unique_ptr<Batch> batch = make_batch(model, {});
  return memory_used() - before;
}

std::uint64_t key_word(RandomStream random, std::uint64_t index) {
  return hash_of_values(random.seed, random.stream, index)[0];
}

}  // namespace sigmaq::qmc
#endif
