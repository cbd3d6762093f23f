#include <gtest/gtest.h>
#include <omp.h>

#include <cmath>
#include <numbers>

#include "common/qmc/basis.h"
#include "common/qmc/optimise.h"
#include "common/qmc/population.h"
#include "common/support/parallel.h"
#include "tests/qmc/trials.h"

namespace sigmaq::qmc {
namespace {

constexpr double kHelium = -2.903724;

struct Measured {
  Block sum;
  double energy = 0;
  double error = 0;
  double variance = 0;
};

Measured measure(const TrialFunction& trial, const Parameters& parameters, double samples,
                 double time_step = kUsualTimeStep) {
  constexpr int kBlocks = 40;
  Population population(prepare_model(trial), parameters, {7, 0}, time_step);
  std::vector<Block> blocks(kBlocks);
  Measured result;
  for (Block& block : blocks) {
    while (double(block.samples) < samples / kBlocks) block.add(population.advance());
    result.sum.add(block);
  }
  result.energy = result.sum.energy / result.sum.weight;
  result.variance = result.sum.energy_squared / result.sum.weight - result.energy * result.energy;
  for (const Block& block : blocks)
    result.error = std::hypot(result.error, block.energy - result.energy * block.weight);
  result.error /= result.sum.weight;
  return result;
}

// The random numbers depend on the processor, so the bounds are four standard errors.
void expect_energy(const Measured& found, double exact, double largest_error) {
  EXPECT_NEAR(found.energy, exact, 4 * found.error);
  EXPECT_LT(found.error, largest_error);
}

Parameters dmc(std::uint64_t walkers = 128) { return {.method = Method::kDmc, .walkers = walkers}; }

Jastrow optimised(TrialFunction trial) {
  EXPECT_EQ(optimise_jastrow(trial, HUGE_VAL, {}), kOptimisationSteps);
  return trial.jastrow;
}

TrialFunction correlated_helium() {
  TrialFunction trial = bare_atom(2, 2, slater_function(2));
  trial.corrects_cusps = true;
  trial.jastrow.terms = JastrowTerms::kThreeBody;
  return trial;
}

TEST(Vmc, TwoElectronsInAGaussianHaveTheirKnownEnergiesAndDipole) {
  const double alpha = 0.8;
  Parameters parameters;
  parameters.walkers = 13;
  const Measured found = measure(bare_atom(3, 2, {{alpha, 1}}), parameters, 1e6);
  const double potential = (2 - 12 * std::numbers::sqrt2) * std::sqrt(alpha / std::numbers::pi);
  expect_energy(found, 3 * alpha + potential, 0.01);
  EXPECT_NEAR(found.sum.kinetic / found.sum.weight, 3 * alpha, 0.01);
  EXPECT_NEAR(found.sum.potential / found.sum.weight, potential, 0.03);
  EXPECT_NEAR(found.sum.dipole[2] / found.sum.weight, 0.5, 0.01);
  EXPECT_EQ(found.sum.weight, double(found.sum.samples));
}

TEST(Vmc, AnElectronSharesItselfRightlyBetweenDistantNuclei) {
  TrialFunction trial = bare_atom(1, 1, {{0.3, 1}});
  trial.nuclei = {{{0, 0, -15}, 1, {}}, {{0, 0, 15}, 1, {}}};
  trial.shells.push_back({1, 0, {{0.3, 1}}});
  trial.orbitals = {1, 2};
  Parameters parameters;
  parameters.walkers = 1;  // so that the start cannot be right by itself
  const Measured found = measure(trial, parameters, 1e5);
  EXPECT_NEAR(found.sum.dipole[2] / found.sum.weight, 15 * (0.2 - 0.8), 1.5);
}

// One electron in x exp(-r²) or a higher harmonic feels only its own channel.
TEST(Vmc, EachProjectorActsOnItsOwnAngularMomentum) {
  for (int l = 0; l <= 3; ++l) {
    TrialFunction trial = bare_atom(1, 1, {{1, 1}});
    trial.shells[0].degree = l;
    trial.orbitals = solid_harmonic(l, -l);
    trial.nuclei[0].pseudopotential = {{kLocalChannel, 2, 0.5, 1}};
    for (int channel = 0; channel <= 3; ++channel)
      trial.nuclei[0].pseudopotential.push_back({channel, 0, 3.0 + 4 * channel, 1});
    const double n = l + 1.5;
    const double coulomb = -std::numbers::sqrt2 * std::tgamma(l + 1) / std::tgamma(n);
    expect_energy(measure(trial, {}, 4e5), n + coulomb + (0.5 * n / 3 + 3 + 4 * l) * std::pow(2.0 / 3, n),
                  0.02);
  }
}

TEST(Dmc, APoorTrialFunctionGivesHydrogensExactEnergy) {
  expect_energy(measure(bare_atom(1, 1, slater_function(0.85)), dmc(), 8e6, 0.02), -0.5, 1e-3);
}

TEST(Dmc, TheNodeOfA2pOrbitalIsKept) {
  TrialFunction trial = bare_atom(2, 1, slater_function(0.9));
  trial.shells[0].degree = 1;
  trial.orbitals = {0, 0, 1};
  expect_energy(measure(trial, dmc(), 4e6, 0.02), -0.5, 1e-3);
}

TEST(Dmc, CarriedWeightsRemoveTheBiasOfEightWalkers) {
  const TrialFunction trial = bare_atom(1, 1, slater_function(0.7));
  Parameters parameters = dmc(8);
  expect_energy(measure(trial, parameters, 1.5e7, 0.02), -0.5, 1e-3);
  parameters.weight_memory = 0;
  const Measured biased = measure(trial, parameters, 1.5e7, 0.02);
  EXPECT_GT(biased.energy, -0.5 + 4 * biased.error);
}

// Without T-moves, or with wrong ones, the trial function's error would stay in the projector.
TEST(Dmc, AnAttractiveProjectorGivesTheExactEnergyThroughTMoves) {
  // With s functions the projector is a local potential. Here it makes exp(-r) exact, by cancelling the local
  // part; the trial function has a p part that DMC must remove.
  TrialFunction trial = bare_atom(1, 1, slater_function(1));
  trial.shells.push_back({0, 1, slater_function(1)});
  trial.orbitals = {1, 0, 0, 0.15};
  trial.nuclei[0].pseudopotential = {{kLocalChannel, 0, 3, 0.3}, {0, 0, -3, 0.3}};
  expect_energy(measure(trial, dmc(), 2e6, 0.01), -0.5, 4e-3);
}

TEST(Optimisation, HeliumGetsMostOfItsCorrelationEnergyAndThenAllOfItFromDmc) {
  TrialFunction trial = correlated_helium();
  const double variance_before = measure(trial, {}, 1e5).variance;
  trial.jastrow = optimised(trial);
  const Measured vmc = measure(trial, {}, 1e6);
  EXPECT_LT(vmc.variance, variance_before / 10);
  EXPECT_LT(vmc.energy, kHelium + 0.001);
  expect_energy(measure(trial, dmc(), 4e6, 0.01), kHelium, 4e-4);
}

TEST(Optimisation, TheResultDoesNotDependOnTheNumberOfThreads) {
  const int threads = omp_get_max_threads();
  omp_set_num_threads(1);
  const Jastrow one = optimised(correlated_helium());
  omp_set_num_threads(3);
  EXPECT_EQ(optimised(correlated_helium()).parameters, one.parameters);
  omp_set_num_threads(threads);
}

TEST(Optimisation, ALoopCheckEndsItWithItsOwnException) {
  int calls = 0;
  const LoopCheck check([&] {
    if (++calls > 100) throw Stopped("enough");
  });
  EXPECT_THROW(optimised(correlated_helium()), Stopped);
  EXPECT_EQ(calls, 101);
}

TEST(Optimisation, ItLeavesAnExactWaveFunctionAlone) {
  TrialFunction trial = bare_atom(1, 1, slater_function(1));
  trial.corrects_cusps = true;
  trial.jastrow.terms = JastrowTerms::kThreeBody;
  trial.jastrow = optimised(trial);
  EXPECT_NEAR(measure(trial, {}, 1e5).energy, -0.5, 2e-4);
}

TEST(Populations, AStreamRepeatsItselfAndNoOther) {
  const auto model = prepare_model(correlated_helium());
  const auto after_a_leg = [&](RandomStream random, std::span<const double> pooled = {}) {
    Population population(model, dmc(9), random, 0.05, pooled);
    EXPECT_EQ(population.advance().samples, 0);
    EXPECT_LT(population.warmth(), 1);
    return population.positions();
  };
  const std::vector<double> pool = after_a_leg({1, 2});
  EXPECT_EQ(pool.size(), 9 * 6);
  EXPECT_EQ(after_a_leg({1, 2}), pool);
  EXPECT_NE(after_a_leg({2, 1}), pool);
  EXPECT_NE(after_a_leg({1, 3}, std::span(pool).first(6)), after_a_leg({1, 4}, std::span(pool).first(6)));
  EXPECT_THROW(after_a_leg({}, std::span(pool).first(7)), std::runtime_error);
}

}  // namespace
}  // namespace sigmaq::qmc
