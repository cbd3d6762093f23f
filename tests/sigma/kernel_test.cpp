#include "common/sigma/kernel.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>
#include <omp.h>

#include "common/chemistry/folding.h"
#include "common/chemistry/spin.h"
#include "common/sigma/reference.h"
#include "tests/sigma/random_cases.h"

namespace sigmaq::samples {
namespace {

constexpr std::size_t kPlenty = std::size_t{1} << 32;

// Runs get very different scales, and are put in two pieces, the later one first.
std::vector<TrialVector> round_in_place(const Space& part, const Space& unfolded, Vector& x, int width) {
  std::vector<TrialVector> rounded;
  for (int v = 0; v < width; ++v) {
    Vector values(part.size());
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = x[i * width + v] / double(1 + i / kRoundedRun % 7 * 5);
    std::vector<RoundedRun> runs(rounded_runs(values.size()));
    pack_runs(values, runs.data());
    unpack_runs(runs.data(), values);
    for (std::size_t i = 0; i < values.size(); ++i) x[i * width + v] = values[i];
    TrialVector& vector = rounded.emplace_back(part, unfolded);
    const std::size_t middle = runs.size() / 2;
    vector.put(middle * kRoundedRun, std::span(runs).subspan(middle));
    vector.put(0, std::span(runs).first(middle));
    vector.unfold();
  }
  return rounded;
}

// Multiplies a random block in random slices, twice so that the second time uses what the first has kept.
// At most `most_rows` rows of each slice are held against the twin.
void expect_equal_to_twin(Kernel& kernel, const Integrals& integrals, const Space& space, Generator& random,
                          std::size_t most_rows = 40) {
  for (const Space& part : sectors_of(integrals, space))
    for (int round = 0; round < 2; ++round) {
      const int width = random.below(2) == 0 ? 1 : 1 + random.below(kWidestBlock);
      Vector x = random.vector(part.size() * width);
      const Space unfolded = space.sector_of({part.sector.label, 0});
      std::vector<TrialVector> rounded;
      if (random.below(2) == 0) {
        kernel.load(part, x, width);
      } else {
        rounded = round_in_place(part, unfolded, x, width);
        kernel.load(part, rounded);
      }
      std::vector<std::size_t> cuts{0, part.size()};
      for (int cut = random.below(4); cut > 0; --cut) cuts.push_back(random.below(part.size() + 1));
      std::ranges::sort(cuts);
      for (std::size_t s = 0; s + 1 < cuts.size(); ++s) {
        const Interval rows{cuts[s], cuts[s + 1]};
        std::vector<double> sigma(rows.size() * width, NAN);
        kernel.multiply(rows, sigma.data());
        for (std::size_t i = 0; i < std::min(rows.size(), most_rows); ++i) {
          const std::size_t row = rows.size() <= most_rows ? i
                                  : i < 2                  ? i * (rows.size() - 1)
                                                           : random.below(rows.size());
          std::vector<double> expected(width);
          for_each_coupling(integrals, part, rows.first + row, [&](std::size_t column, double element) {
            for (int v = 0; v < width; ++v) expected[v] += element * x[column * width + v];
          });
          for (int v = 0; v < width; ++v)
            ASSERT_NEAR(sigma[row * width + v], expected[v], 1e-10)
                << "row " << rows.first + row << " of label " << part.sector.label << ", flip "
                << part.sector.flip;
        }
      }
    }
}

void check_random_cases(unsigned first_seed, unsigned count, const std::vector<int>& orbital_counts,
                        const std::vector<Shape>& shapes) {
  for (unsigned seed = first_seed; seed < first_seed + count; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Generator random(seed);
    omp_set_num_threads(std::array{1, 2, 3, kMostSigmaCopies + 2}[seed % 4]);
    const auto [integrals, space] = random_case(random, orbital_counts[random.below(orbital_counts.size())],
                                                shapes[random.below(shapes.size())]);
    const std::size_t memory = std::array<std::size_t, 3>{0, 20000, kPlenty}[random.below(3)];
    expect_equal_to_twin(*make_kernel(integrals, space, double(memory)), integrals, space, random);
    if (space.is_product && space.electrons(kAlpha) + space.electrons(kBeta) >= 2)
      expect_equal_to_twin(*make_list_kernel(integrals, space, memory), integrals, space, random);
    if (testing::Test::HasFatalFailure()) return;
  }
}

TEST(Kernel, ListsEqualTheTwinHoweverSlicedAndWhateverTheMemory) {
  check_random_cases(0, 200, {1, 2, 3, 5, 7, 9}, {Shape::kList, Shape::kSpinCompleteList});
}

TEST(Kernel, ListsOrderedByHolesEqualTheTwin) {
  check_random_cases(500, 60, {3, 7, 9, 70}, {Shape::kOrderedByHoles});
}

TEST(Kernel, ProductsAndExcitationSpacesEqualTheTwin) {
  check_random_cases(1000, 120, {1, 2, 3, 5, 7, 8}, {Shape::kStringProduct, Shape::kExcitations});
}

TEST(Kernel, StringsOfSeveralWordsEqualTheTwin) {
  check_random_cases(2000, 48, {64, 65, 128, 129, 200, 512, kMostOrbitals},
                     {Shape::kList, Shape::kSpinCompleteList, Shape::kStringProduct});
}

TEST(Kernel, AReproducibleSumIsTheSameToTheLastBitOnAnyNumberOfThreads) {
  Generator random(9);
  const Symmetry symmetry = random.symmetry(9, 0);
  const Integrals integrals = random.integrals(symmetry, first_orbitals(9), Kind::kRestricted);
  const Space space = list_space(
      {random.strings(9, first_orbitals(9), 4, 8000), random.strings(9, first_orbitals(9), 3, 8000)},
      symmetry);
  const Space part = space.sector_of({0, 0});
  const Vector x = random.vector(part.size());
  const auto product = [&](int threads, Summation summation) {
    omp_set_num_threads(threads);
    const auto kernel = make_list_kernel(integrals, space, kPlenty, summation);
    kernel->load(part, x, 1);
    Vector sigma(x.size());
    kernel->multiply({0, x.size()}, sigma.data());
    return sigma;
  };
  const Vector alone = product(1, Summation::kReproducible);
  for (const int threads : {2, 3, kMostSigmaCopies + 2})
    EXPECT_TRUE(product(threads, Summation::kReproducible) == alone);
  const Vector unrounded = product(1, Summation::kFastest);
  for (std::size_t i = 0; i < x.size(); ++i) ASSERT_NEAR(alone[i], unrounded[i], 1e-12);
}

TEST(Kernel, ALatticeWithASpinPenaltyEqualsTheTwin) {
  constexpr int kSites = 9;
  const Integrals ring = hubbard_ring(kSites);
  Generator random(10);
  for (const int beta : {2, 3}) {
    const Space space = full_space({std::vector<int>(kSites)}, 3, beta);
    for (const Integrals& integrals : {ring, with_spin_penalty(ring, 0.3, beta)})
      expect_equal_to_twin(*make_product_kernel(integrals, space), integrals, space, random);
  }
}

void check_full_cis(unsigned first_seed, unsigned count, int most_orbitals) {
  for (unsigned seed = first_seed; seed < first_seed + count && !testing::Test::HasFatalFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Generator random(seed);
    omp_set_num_threads(1 + int(seed % 3));
    const auto [integrals, space] = random_full_ci(random, most_orbitals, seed % 4 == 0);
    expect_equal_to_twin(*make_full_ci_kernel(integrals, space), integrals, space, random, 16);
  }
}

TEST(Kernel, FullCisEqualTheTwin) { check_full_cis(4000, 100, 9); }

// The 6,435 strings of seven electrons fill several panels.
TEST(Kernel, AFullCiWithLongRowsOrColumnsEqualsTheTwin) {
  Generator random(11);
  const Symmetry symmetry = random.symmetry(15, 0);
  const Integrals integrals = random.integrals(symmetry, first_orbitals(15), Kind::kRestricted);
  for (const auto [alpha, beta] : {std::array{2, 7}, std::array{7, 1}}) {
    const Space space = full_space(symmetry, alpha, beta);
    expect_equal_to_twin(*make_full_ci_kernel(integrals, space), integrals, space, random, 16);
  }
}

TEST(Kernel, EveryInstructionSetEqualsTheTwin) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    check_random_cases(3000, 24, {8, 9}, {Shape::kList, Shape::kStringProduct});
    check_full_cis(5000, 12, 8);
  }
  hwy::SetSupportedTargetsForTest(0);
}

// Nearly every orbital is used, so V is too large to tabulate and a member needs more than 32 bits.
TEST(Kernel, AListSpreadOverVeryManyOrbitalsEqualsTheTwin) {
  Generator random(7);
  omp_set_num_threads(2);
  const int n = 700;
  const Symmetry symmetry = random.symmetry(n, 0);
  const std::vector<int> core = random.some_orbitals(n, 8);
  const Integrals integrals = random.integrals(symmetry, core, Kind::kRestricted);
  DeterminantList list{random.strings(n, core, 1, 300), random.strings(n, core, 3, 300)};
  const DeterminantList spread{random.strings(n, first_orbitals(n), 1, 9000),
                               random.strings(n, first_orbitals(n), 3, 9000)};
  for (std::size_t d = 0; d < spread.size(); ++d)
    list.alpha.push_back(spread.alpha[d]), list.beta.push_back(spread.beta[d]);
  const Space space = list_space(list, symmetry);
  expect_equal_to_twin(*make_kernel(integrals, space, kPlenty), integrals, space, random, 300);
}

TEST(Kernel, TheIndexKeepsToItsMemory) {
  Generator random(8);
  const Symmetry symmetry = random.symmetry(10, 0);
  const Integrals integrals = random.integrals(symmetry, first_orbitals(10), Kind::kRestricted);
  const Space space = list_space(
      {random.strings(10, first_orbitals(10), 4, 20000), random.strings(10, first_orbitals(10), 3, 20000)},
      symmetry);
  const auto statistics_with = [&](std::size_t memory) {
    const auto kernel = make_list_kernel(integrals, space, memory);
    kernel->load(space, random.vector(space.size()), 1);
    kernel->multiply({0, space.size()}, Vector(space.size()).data());
    return kernel->statistics();
  };
  const IndexStatistics whole = statistics_with(kPlenty);
  const IndexStatistics half = statistics_with(whole.bytes / 2);
  EXPECT_EQ(whole.kept, 1);
  EXPECT_LE(half.bytes, whole.bytes / 2);
  EXPECT_GT(half.kept, 0.3);
  EXPECT_EQ(statistics_with(0).bytes, 0U);
}

TEST(Twin, AFoldedProductIsTheUnfoldedOneInAnotherBasis) {
  Generator random(9);
  const Symmetry symmetry = random.symmetry(6, 1);
  const Integrals integrals = random.integrals(symmetry, first_orbitals(6), Kind::kFourFold);
  const Space space = full_space(symmetry, 3, 3);
  for (const Space& part : sectors_of(integrals, space)) {
    const Space unfolded = space.sector_of({part.sector.label, 0});
    const Vector x = random.vector(part.size());
    Vector sigma(part.size());
    for (std::size_t row = 0; row < part.size(); ++row)
      sigma[row] = reference_product(integrals, part, row, x);
    const Vector unfolded_x = unfold(part, unfolded, x);
    const Vector unfolded_sigma = unfold(part, unfolded, sigma);
    for (std::size_t row = 0; row < unfolded.size(); ++row)
      ASSERT_NEAR(unfolded_sigma[row], reference_product(integrals, unfolded, row, unfolded_x), 1e-11);
  }
}

}  // namespace
}  // namespace sigmaq::samples
