#include <gmock/gmock.h>
#include <hwy/targets.h>

#include "common/chemistry/folding.h"
#include "common/jobs/density_job.h"
#include "common/sigma/kernel.h"
#include "common/sigma/reference.h"
#include "common/support/errors.h"
#include "master/density/density_calculator.h"
#include "tests/chemistry/random_problems.h"
#include "tests/density/plain_densities.h"

namespace sigmaq::samples {
namespace {

constexpr Resources kResources{3, std::size_t{1} << 32};

void expect_same(const std::vector<double>& found, const std::vector<double>& expected, const char* name) {
  ASSERT_EQ(found.size(), expected.size()) << name;
  for (std::size_t i = 0; i < found.size(); ++i)
    ASSERT_NEAR(found[i], expected[i], 1e-10) << name << ", element " << i;
}

void expect_same(const DensityMatrices& found, const DensityMatrices& expected) {
  EXPECT_NEAR(found.overlap, expected.overlap, 1e-10);
  expect_same(found.one_body[kAlpha], expected.one_body[kAlpha], "alpha");
  expect_same(found.one_body[kBeta], expected.one_body[kBeta], "beta");
  expect_same(found.two_body[kAlphaAlpha], expected.two_body[kAlphaAlpha], "alpha alpha");
  expect_same(found.two_body[kAlphaBeta], expected.two_body[kAlphaBeta], "alpha beta");
  expect_same(found.two_body[kBetaBeta], expected.two_body[kBetaBeta], "beta beta");
}

struct RandomState {
  int label;
  Vector x;
};

// Of any label that the space has, and any parity under alpha <-> beta or none.
RandomState random_state(const Space& space, Generator& random) {
  while (true) {
    const Space part = space.sector_of(
        {random.below(space.symmetry.label_count()), space.is_flip_closed ? random.below(3) - 1 : 0});
    if (part.size() != 0)
      return {part.sector.label,
              unfold(part, space.sector_of({part.sector.label, 0}), random.vector(part.size()))};
  }
}

WaveFunction wave_function_of(const Space& space, const std::vector<RandomState>& states) {
  WaveFunction result{list_of(space), {}};
  for (const RandomState& state : states) {
    const Space part = space.sector_of({state.label, 0});
    std::vector<double>& coefficients = result.states.emplace_back().coefficients;
    for (std::size_t d = 0; d < space.size(); ++d) {
      const auto place = part.find(space.at(d));
      coefficients.push_back(place ? state.x[*place] : 0);
    }
  }
  return result;
}

void expect_equal_to_twin(const Space& space, Generator& random, int order = 2) {
  const auto executor = make_local_executor();
  DensityCalculator calculator(space, {kResources, Placement::kHere, *executor});
  const std::vector states{random_state(space, random), random_state(space, random)};
  const WaveFunction wave_function = wave_function_of(space, states);
  for (const int ket : {0, 1}) {
    SCOPED_TRACE(ket == 0 ? "one state" : "transition");
    expect_same(calculator.between({states[0].label, states[0].x}, {states[ket].label, states[ket].x}, order),
                PlainDensities(wave_function, 0, ket).matrices(order));
  }
}

Space random_list(Generator& random, const Symmetry& symmetry, const std::vector<int>& used, int alpha,
                  int beta, std::size_t count) {
  const int n = int(symmetry.labels.size());
  DeterminantList list{random.strings(n, used, alpha, count), random.strings(n, used, beta, count)};
  if (alpha == beta && random.below(3) != 0)
    for (std::size_t d = 0; d < count; ++d)
      list.alpha.push_back(list.beta[d]), list.beta.push_back(list.alpha[d]);
  return list_space(list, symmetry);
}

TEST(Densities, EqualTheTwinInFullCiWithAnyNumbersOfElectrons) {
  Generator random(1);
  for (const int orbitals : {1, 2, 5})
    for (int alpha = 0; alpha <= orbitals; ++alpha)
      for (int beta = 0; beta <= orbitals; ++beta) {
        SCOPED_TRACE(fmt::format("{} + {} in {}", alpha, beta, orbitals));
        expect_equal_to_twin(full_space(random.symmetry(orbitals, random.below(3)), alpha, beta), random);
      }
}

TEST(Densities, EqualTheTwinOnRandomListsAndProductsOfStrings) {
  for (unsigned seed = 0; seed < 120; ++seed) {
    SCOPED_TRACE(seed);
    Generator random(seed);
    const int n = 5 + random.below(4);
    const Symmetry symmetry = random.symmetry(n, random.below(3));
    const std::vector<int> used = random.some_orbitals(n, n - random.below(2));
    const int alpha = random.below(5);
    const int beta = random.below(2) == 0 ? alpha : random.below(5);
    expect_equal_to_twin(random_list(random, symmetry, used, alpha, beta, 1 + random.below(150)), random);
    const StringList strings = random.strings(n, used, alpha, 1 + random.below(20));
    const bool is_square = alpha == beta && random.below(3) != 0;
    expect_equal_to_twin(
        product_space(strings, is_square ? strings : random.strings(n, used, beta, 1 + random.below(20)),
                      symmetry),
        random);
  }
}

TEST(Densities, EqualTheTwinWithLargeGroupsAndTilesOnEveryInstructionSet) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    Generator random(7);
    for (const int bits : {0, 1, 1}) {
      const Symmetry symmetry = random.symmetry(12, bits);
      expect_equal_to_twin(random_list(random, symmetry, first_orbitals(12), 1, 1, 200), random);
      expect_equal_to_twin(random_list(random, symmetry, first_orbitals(12), 2, 1, 600), random);
    }
    expect_equal_to_twin(full_space(no_symmetry(9), 3, 1), random);
    expect_equal_to_twin(full_space(no_symmetry(9), 1, 3), random);
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Densities, OfOneParticleEqualTheTwinBeyondSixtyFourOrbitals) {
  Generator random(3);
  const Symmetry symmetry = random.symmetry(150, 2);
  const std::vector<int> used = random.some_orbitals(150, 7);
  expect_equal_to_twin(random_list(random, symmetry, used, 3, 3, 300), random, 1);
  expect_equal_to_twin(
      product_space(random.strings(150, used, 3, 30), random.strings(150, used, 2, 30), symmetry), random, 1);
}

TEST(Densities, GiveTheMatrixElementOfRestrictedUnrestrictedAndFourFoldHamiltonians) {
  Generator random(4);
  for (const Kind kind : {Kind::kRestricted, Kind::kUnrestricted, Kind::kFourFold}) {
    const Symmetry symmetry = no_symmetry(7);
    const Integrals integrals = random.integrals(symmetry, first_orbitals(7), kind);
    for (const Space& space :
         {full_space(symmetry, 3, 2), random_list(random, symmetry, first_orbitals(7), 3, 3, 200)}) {
      const Vector bra = random.vector(space.size());
      const Vector ket = random.vector(space.size());
      double expected = 0;
      for (std::size_t row = 0; row < space.size(); ++row)
        expected += bra[row] * (reference_product(integrals, space, row, ket) + integrals.core * ket[row]);
      const auto executor = make_local_executor();
      DensityCalculator calculator(space, {kResources, Placement::kHere, *executor});
      EXPECT_NEAR(energy_of(calculator.between({0, bra}, {0, ket}, 2), integrals), expected, 1e-9);
    }
  }
}

// Gives each unit to one of two workers, which have different numbers of threads, last unit first.
class SplittingExecutor : public Executor {
 public:
  void start_job(JobDefinition job, const Resources& /*local*/, const WorkerFactory& /*factory*/) override {
    for (const int i : {0, 1})
      workers_.at(i) = prepare_worker(job.kind, std::vector<ByteView>(job.blobs.begin(), job.blobs.end()),
                                      {1 + 2 * i, kResources.memory});
  }

  void run_round(const Round& round, std::span<std::byte> result) override {
    most_units = std::max(most_units, round.units());
    for (const auto& worker : workers_) worker->begin_round(round.input);
    for (std::uint32_t last = round.units(), turn = 0; last > 0; ++turn) {
      const UnitRange units{last - std::min(last, 1 + turn % 3), last};
      Worker& worker = *workers_.at(turn % 2);
      worker.run(units, result.subspan(round.result_offsets[units.first], worker.result_size(units)));
      last = units.first;
    }
    if (is_faulty) std::ranges::fill(result.first(round.result_offsets[1]), std::byte{0});
  }

  void drop_worker() override {}

  std::uint32_t most_units = 0;
  bool is_faulty = false;

 private:
  std::array<std::unique_ptr<Worker>, 2> workers_;
};

TEST(DensityJob, GivesTheSameFromAnyWorkersInAnyOrderAndALostShareIsNoticed) {
  Generator random(5);
  const Space product = full_space(random.symmetry(11, 1), 5, 5);
  const Space list = list_space(list_of(product), product.symmetry);
  const RandomState bra = random_state(product, random);
  const RandomState ket = random_state(product, random);
  const auto local = make_local_executor();
  const DensityMatrices expected = DensityCalculator(list, {{1, kResources.memory}, Placement::kHere, *local})
                                       .between({bra.label, bra.x}, {ket.label, ket.x}, 2);
  for (const Space& space : {product, list}) {
    SplittingExecutor executor;
    DensityCalculator calculator(space, {kResources, Placement::kShared, executor});
    expect_same(calculator.between({bra.label, bra.x}, {ket.label, ket.x}, 2), expected);
    EXPECT_GT(executor.most_units, 3U);
    executor.is_faulty = true;
    EXPECT_THROW(calculator.between({bra.label, bra.x}, {ket.label, ket.x}, 2), std::runtime_error);
  }
}

TEST(DensityJob, GivesTheSameWithAnyPartOfASolvesIndexAndIgnoresThatOfAnotherSpace) {
  Generator random(8);
  const Symmetry symmetry = random.symmetry(8, 1);
  const Integrals integrals = random.integrals(symmetry, first_orbitals(8), Kind::kRestricted);
  const Space space = list_space(list_of(full_space(symmetry, 2, 2)), symmetry);
  const Space other = random_list(random, symmetry, first_orbitals(8), 2, 2, 200);
  for (const int flip : {0, 1, -1})
    for (const std::size_t spare : {0, 3000, 1 << 30}) {
      const Space part = space.sector_of({0, flip});
      std::shared_ptr<const ListIndex> index;
      {
        const auto kernel = make_list_kernel(integrals, space, spare);
        Vector sigma(part.size());
        kernel->load(part, random.vector(part.size()), 1);
        kernel->multiply({0, part.size()}, sigma.data());
        index = kernel->statistics().list_index.lock();
      }
      ASSERT_NE(index, nullptr);
      const auto executor = make_local_executor();
      const Space unfolded = space.sector_of({0, 0});
      const std::vector<RandomState> states{{0, unfold(part, unfolded, random.vector(part.size()))},
                                            {0, unfold(part, unfolded, random.vector(part.size()))}};
      const WaveFunction wave_function = wave_function_of(space, states);
      WaveFunctionDensities densities(wave_function, space, {kResources, Placement::kHere, *executor}, index);
      for (const int ket : {0, 1})
        expect_same(densities.between(0, ket, 2), PlainDensities(wave_function, 0, ket).matrices(2));
      const RandomState stranger = random_state(other, random);
      expect_same(DensityCalculator(other, {kResources, Placement::kHere, *executor}, index)
                      .between({stranger.label, stranger.x}, {stranger.label, stranger.x}, 2),
                  PlainDensities(wave_function_of(other, {stranger}), 0, 0).matrices(2));
    }
}

TEST(DensityJob, RefusesARoundOfAnotherSpace) {
  const Space space = full_space(no_symmetry(4), 2, 2);
  const JobDefinition job = density_job(space);
  const auto worker = prepare_worker(job.kind, std::vector<ByteView>{job.blobs[0]}, kResources);
  const std::vector<double> x(space.size() + 1);
  EXPECT_THROW(worker->begin_round(density_round({{}, x, x}, DensityLayout(space, 2, {}), 1).input),
               std::runtime_error);
}

TEST(WaveFunctionDensities, NeedNoOrderOfDeterminantsAndNoSymmetryOfTheStates) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    Generator random(seed);
    const Symmetry symmetry = random.symmetry(6, 2);
    const DeterminantList sorted = list_of(
        seed % 2 == 0 ? full_space(symmetry, 2, 3).sector_of({random.below(2), 0})
                      : random_list(random, symmetry, first_orbitals(6), 3, 3, 5 + random.below(200)));
    if (sorted.size() == 0) continue;
    std::vector<std::size_t> order(sorted.size());
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin() + std::ssize(order) / 2, order.end(), std::mt19937(seed));
    WaveFunction wave_function{{StringList(6), StringList(6)}, {{}, {}}};
    for (const std::size_t d : order) {
      wave_function.determinants.alpha.push_back(sorted.alpha[d]);
      wave_function.determinants.beta.push_back(sorted.beta[d]);
      for (auto& state : wave_function.states) state.coefficients.push_back(random.number());
    }
    const auto executor = make_local_executor();
    WaveFunctionDensities densities(wave_function, symmetry, {kResources, Placement::kHere, *executor});
    expect_same(densities.between(1, 0, 2), PlainDensities(wave_function, 1, 0).matrices(2));
    DensityMatrices average;
    average.add(PlainDensities(wave_function, 0, 0).matrices(1), 0.25);
    average.add(PlainDensities(wave_function, 1, 1).matrices(1), 0.75);
    expect_same(densities.average(1, std::array{0.25, 0.75}), average);
  }
}

TEST(Densities, ExpandOverFrozenAndEmptyOrbitalsLikeTheWaveFunction) {
  Generator random(6);
  const Space space = full_space(no_symmetry(4), 2, 1);
  const ActiveSpace orbitals{7, {0, 3}, {1, 2, 4, 6}};
  const WaveFunction active =
      wave_function_of(space, {random_state(space, random), random_state(space, random)});
  WaveFunction all{{orbitals.expand(active.determinants.alpha), orbitals.expand(active.determinants.beta)},
                   active.states};
  for (auto& state : all.states)
    for (std::size_t d = 0; d < space.size(); ++d)
      state.coefficients[d] *=
          orbitals.phase(active.determinants.alpha[d]) * orbitals.phase(active.determinants.beta[d]);
  expect_same(expand(PlainDensities(active, 0, 1).matrices(2), orbitals),
              PlainDensities(all, 0, 1).matrices(2));
}

TEST(Densities, RefuseWhatCannotFitAndVectorsThatAreWrong) {
  EXPECT_THROW(require_density_fit(1000, 2, kResources), InputError);
  EXPECT_NO_THROW(require_density_fit(1000, 1, kResources));
  const auto executor = make_local_executor();
  DensityCalculator calculator(full_space(no_symmetry(2), 1, 1), {kResources, Placement::kHere, *executor});
  const std::vector<double> good{1, 0, 0, 0};
  EXPECT_THROW(calculator.between({0, good}, {0, std::vector<double>(3)}, 1), InputError);
  EXPECT_THROW(calculator.between({0, good}, {0, std::vector<double>(4, NAN)}, 1), InputError);
  EXPECT_THROW(calculator.between({0, good}, {1, good}, 1), InputError);
  EXPECT_THROW(calculator.between({0, good}, {0, good}, 3), InputError);
}

}  // namespace
}  // namespace sigmaq::samples
