#include <gtest/gtest.h>
#include <hwy/targets.h>

#include "tests/qmc/plain.h"
#include "tests/qmc/trials.h"

namespace sigmaq::qmc {
namespace {

template <class Check>
void on_every_instruction_set(const Check& check) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    check();
  }
  hwy::SetSupportedTargetsForTest(0);
}

// The tolerances of the derivatives are those of the finite differences.
void expect_same(const Derivatives& found, const Derivatives& plain, double tolerance = 1e-9) {
  const double size = std::abs(plain.value) + distance(plain.gradient, {});
  EXPECT_NEAR(found.value, plain.value, tolerance * size);
  EXPECT_LE(distance(found.gradient, plain.gradient), 1e-7 * size);
  EXPECT_NEAR(found.laplacian, plain.laplacian, 1e-5 * (size + std::abs(plain.laplacian)));
}

std::vector<double> placed_walkers(const Model& model, std::size_t count) {
  std::mt19937_64 random(count);
  std::vector<double> walkers;
  for (std::size_t w = 0; w < count; ++w)
    for (const Sites& sites : model.sites) place_electrons(sites, random, walkers);
  return walkers;
}

std::vector<Point> electrons_of(const std::vector<double>& walkers, std::size_t walker, int count) {
  std::vector<Point> electrons(count);
  for (int i = 0; i < count; ++i) std::copy_n(&walkers[3 * (walker * count + i)], 3, electrons[i].begin());
  return electrons;
}

void expect_plain_ratios(Batch& batch, const PlainPsi& plain, const std::vector<double>& walkers,
                         int electrons, int electron, const Point& point) {
  const std::vector<Derivatives> found = batch.ratios(electron, point);
  for (const std::size_t walker : {std::size_t{0}, found.size() - 1}) {
    std::vector<Point> at = electrons_of(walkers, walker, electrons);
    const double before = plain(at);
    const auto ratio = [&](const Point& moved) {
      at[electron] = moved;
      return plain(at) / before;
    };
    expect_same(found[walker], differentiate(ratio, point));
  }
}

TEST(Kernels, OrbitalsFromSToGMatchTheirPlainTwinAndItsDifferences) {
  const TrialFunction trial = random_trial({13, 0, 13}, 1);
  const auto model = prepare_model(trial);
  const PlainPsi plain(trial);
  on_every_instruction_set([&] {
    const auto batch = make_batch(*model, {});
    // The first lies within a cusp correction.
    for (const Point point : {Point{0.12, 0.25, -0.27}, {0.9, 0.4, -1.3}, {-1, 1, 0.5}, {2.5, -2, 1}}) {
      const std::vector<Derivatives> found = batch->orbitals(kAlpha, point);
      ASSERT_EQ(found.size(), 13);
      for (std::size_t p = 0; p < found.size(); ++p)
        expect_same(found[p], differentiate([&](const Point& at) { return plain.orbitals(at)[p]; }, point));
    }
  });
}

TEST(Kernels, RatiosAfterManyUpdatesMatchFullDeterminantsAndTheirDifferences) {
  const std::vector<RandomShape> shapes = {{1, 0, 1},
                                           {1, 0, 3, 3},
                                           {0, 2, 4, 3, JastrowTerms::kNone},
                                           {5, 4, 6, 1, JastrowTerms::kTwoBody},
                                           {3, 3, 7, 40},
                                           {6, 1, 12, 15},
                                           {2, 2, 67, 60}};
  std::uint64_t seed = 0;
  for (const RandomShape& shape : shapes) {
    SCOPED_TRACE(++seed);
    const TrialFunction trial = random_trial(shape, seed);
    const auto model = prepare_model(trial);
    const PlainPsi plain(trial);
    on_every_instruction_set([&] {
      const auto batch = make_batch(*model, {seed, 0});
      const std::size_t count = std::max<std::size_t>(1, batch->lanes() - seed % 2);
      std::vector<double> walkers = placed_walkers(*model, count);
      std::vector<double> energies(count);
      std::vector<double> weights(count);
      batch->load(walkers);
      batch->sample(8, energies);
      batch->diffuse({8, 0.1, 0}, energies, weights);
      batch->store(walkers);
      for (const int electron : {0, trial.electrons() - 1})
        expect_plain_ratios(*batch, plain, walkers, trial.electrons(), electron, {0.7, 0.9, -0.8});
    });
  }
}

TEST(Kernels, AWalkerOnTheNodeOfTheLeadingDeterminantIsEvaluatedAccurately) {
  const TrialFunction trial = random_trial({5, 1, 10, 30}, 3);
  const auto model = prepare_model(trial);
  const PlainPsi plain(trial);
  std::vector<double> walker = placed_walkers(*model, 1);
  // The first electron moves along a line that passes the second, where a node must be.
  walker[1] = walker[4] + 0.2;
  walker[2] = walker[5];
  std::vector<Point> electrons = electrons_of(walker, 0, 6);
  std::vector<Word> leading(1);
  for (const std::uint32_t column : model->expansion[kAlpha].tables[0].occupied)
    toggle(leading, model->expansion[kAlpha].orbitals[column]);
  const auto is_positive = [&](double x) {
    electrons[0][0] = walker[0] = x;
    std::vector<std::vector<double>> rows(5);
    for (int i = 0; i < 5; ++i) rows[i] = plain.orbitals(electrons[i]);
    return plain.determinant(leading, rows) > 0;
  };
  double low = walker[3] - 2;
  while (low < walker[3] + 2 && is_positive(low) == is_positive(low + 0.1)) low += 0.1;
  ASSERT_LT(low, walker[3] + 2);
  for (int halving = 1; halving < 30; ++halving)
    if (const double next = low + std::ldexp(0.1, -halving); is_positive(low) == is_positive(next))
      low = next;

  const auto batch = make_batch(*model, {});
  batch->load(walker);
  for (const int electron : {0, 3, 5})
    expect_plain_ratios(*batch, plain, walker, 6, electron, {0.7, 0.9, -0.8});
}

TEST(Kernels, OrbitalsOnDistantFragmentsAreEvaluatedAccuratelyWhereverTheElectronsAre) {
  constexpr int kAtoms = 3, kEach = 3;
  for (const double spacing : {9.0, 12.0, 100.0}) {
    SCOPED_TRACE(spacing);
    TrialFunction trial = bare_atom(1, 1, {{1, 1}});
    trial.nuclei.clear(), trial.shells.clear(), trial.coefficients.clear();
    for (int atom = 0; atom < kAtoms; ++atom) {
      trial.nuclei.push_back({{atom * spacing, 0, 0}, 2, {}});
      for (const double exponent : {0.25, 0.7, 2.0}) trial.shells.push_back({atom, 0, {{exponent, 1}}});
    }
    constexpr int kSize = kAtoms * kEach;
    trial.orbitals.assign(std::size_t{kSize} * kSize, 0);
    for (int p = 0; p < kSize; ++p) trial.orbitals[p * kSize + p] = 1;
    // Orbital 0 is in every string. The heaviest strings of the two spins form no determinant.
    add_determinant(trial, {0, 1, 2, 3}, {4}, 3);
    for (int p = 1; p < kSize; ++p)
      for (int q = p + 1; q < kSize; ++q)
        for (int r = q + 1; r < kSize; ++r)
          if (r > 3) add_determinant(trial, {0, p, q, r}, {8}, std::cos(p + 3 * q + 7 * r));
    const auto model = prepare_model(trial);
    const PlainPsi plain(trial);
    on_every_instruction_set([&] {
      const auto batch = make_batch(*model, {});
      std::vector<double> walkers = placed_walkers(*model, batch->lanes()), energies(batch->lanes());
      for (int leg = 0; leg < 2; ++leg) {
        // The first electron stays, the last is the beta one, and the others are dealt out over the atoms.
        for (std::size_t w = 0; w < batch->lanes() && leg == 1; ++w)
          for (std::size_t i = 0; i < 5; ++i) {
            const std::size_t atom = i == 0 ? 0 : i == 4 ? 2 : 1 + (w + i) % 2;
            std::ranges::copy(Point{double(atom) * spacing + 0.3 * double(i), 0.2, -0.4},
                              &walkers[3 * (5 * w + i)]);
          }
        batch->load(walkers);
        EXPECT_TRUE(std::isfinite(batch->sample(4, energies).energy_squared));
        batch->store(walkers);
        for (const int electron : {1, 3}) {
          Point near = electrons_of(walkers, 0, 5)[electron];
          near[1] += 0.3;
          const std::vector<Derivatives> found = batch->ratios(electron, near);
          std::vector<Point> at = electrons_of(walkers, 0, 5);
          const double before = plain(at);
          at[electron] = near;
          EXPECT_NEAR(found[0].value, plain(at) / before, 1e-6 * (1 + std::abs(found[0].value)));
        }
      }
    });
  }
}

// A stored run keeps its Jastrow parameters, but fits its cusps anew. If these numbers change, a continued
// run would mix two wave functions: keep the old meaning for the old version of encode().
TEST(Kernels, AnEncodedTrialFunctionKeepsItsMeaning) {
  TrialFunction trial = random_trial({2, 1, 4, 0}, 8);
  add_determinant(trial, {0, 1}, {0}, 0.9);
  add_determinant(trial, {1, 3}, {2}, -0.4);
  const auto model = prepare_model(trial);
  const auto batch = make_batch(*model, {});
  batch->load(std::vector{0.9, -0.4, 0.6, -0.6, -1.1, -0.7, 0.5, 0.3, -0.9});
  // Within the cusp corrections of both bare nuclei, and outside them.
  const std::vector<std::tuple<Point, double, double>> pins = {
      {{0.12, 0.25, -0.27}, 2.4017827846, -111.09923536},
      {{1.1, -0.9, 1.2}, 2.1215833244, -60.33395429},
      {{-1, 0.8, 0.3}, -0.7606398440, 8.61553174}};
  for (const auto& [point, ratio, laplacian] : pins) {
    const Derivatives found = batch->ratios(0, point)[0];
    EXPECT_NEAR(found.value, ratio, 1e-8 * std::abs(ratio));
    EXPECT_NEAR(found.laplacian, laplacian, 1e-7 * std::abs(laplacian));
  }
}

// -½∇²Ψ/Ψ + strength / r, at the distance r from `target`, as the mean of two opposite sides.
double energy_near(Batch& batch, int electron, const Point& target, double strength, double r) {
  double sum = 0;
  for (const double side : {-r, r}) {
    const Derivatives f =
        batch.ratios(electron, {target[0] + 0.6 * side, target[1], target[2] + 0.8 * side})[0];
    sum += -0.5 * f.laplacian / f.value + strength / r;
  }
  return sum / 2;
}

TEST(Kernels, TheLocalEnergyStaysFiniteAtABareNucleusAndAtAnotherElectron) {
  const TrialFunction trial = random_trial({2, 2, 5, 6}, 5);
  const auto model = prepare_model(trial);
  const std::vector<double> walker = placed_walkers(*model, 1);
  const std::vector<Point> electrons = electrons_of(walker, 0, 4);
  const auto batch = make_batch(*model, {});
  batch->load(walker);
  // Of an electron pair's 1/r, each electron's Laplacian cancels half.
  const std::vector<std::pair<Point, double>> meetings = {{trial.nuclei[0].position, -3},
                                                          {trial.nuclei[1].position, -1},
                                                          {electrons[1], 0.5},
                                                          {electrons[2], 0.5}};
  for (const auto& [target, strength] : meetings)
    EXPECT_NEAR(energy_near(*batch, 0, target, strength, 1e-6),
                energy_near(*batch, 0, target, strength, 1e-5), 1);
}

TEST(Kernels, ACorrectedOrbitalIsSmoothAtTheEdgeOfItsCorrection) {
  const TrialFunction trial = random_trial({4, 0, 4}, 2);
  const auto model = prepare_model(trial);
  const auto batch = make_batch(*model, {});
  const std::vector<Cusp> cusps = fit_cusps(trial);
  ASSERT_EQ(cusps.size(), 2);
  for (const Cusp& cusp : cusps) {
    Point inside = trial.nuclei[cusp.nucleus].position;
    Point outside = inside;
    inside[1] += cusp.radius - 1e-9;
    outside[1] += cusp.radius + 1e-9;
    for (std::size_t p = 0; p < 4; ++p) {
      EXPECT_NEAR(batch->orbitals(kAlpha, inside)[p].value, batch->orbitals(kAlpha, outside)[p].value, 1e-7);
      EXPECT_LT(
          distance(batch->orbitals(kAlpha, inside)[p].gradient, batch->orbitals(kAlpha, outside)[p].gradient),
          1e-6);
    }
  }
}

}  // namespace
}  // namespace sigmaq::qmc
