#include "master/davidson/root_search.h"

#include <gtest/gtest.h>

#include "tests/davidson/dense_space.h"

namespace sigmaq {
namespace {

constexpr auto kConverged = RootSearch::Outcome::kConverged;

std::vector<SearchSector> sectors_of(std::vector<DenseSpace>& spaces) {
  std::vector<SearchSector> sectors(spaces.size());
  for (std::size_t s = 0; s < sectors.size(); ++s) sectors[s].vectors = &spaces[s];
  return sectors;
}

void go_on() {}

void expect_lowest_roots(RootSearch& search, std::vector<DenseSpace>& spaces, std::size_t count,
                         double tolerance) {
  std::vector<double> exact;
  for (const DenseSpace& matrix : spaces)
    for (const double value : eigenvalues_of(matrix.matrix())) exact.push_back(value);
  std::ranges::sort(exact);
  const std::vector<Root> roots = search.roots();
  ASSERT_EQ(roots.size(), std::min(count, exact.size()));
  for (std::size_t k = 0; k < roots.size(); ++k) {
    EXPECT_NEAR(roots[k].value, exact[k], 1e-8) << "root " << k;
    const Eigen::VectorXd x = spaces[roots[k].sector].values_of(search.vector_and_image(roots[k]).first);
    EXPECT_NEAR(x.norm(), 1, 1e-12);
    EXPECT_LE((spaces[roots[k].sector].matrix() * x - roots[k].value * x).norm(), tolerance + 1e-12)
        << "root " << k;
  }
}

TEST(RootSearch, RandomBlocksGiveTheRootsOfDenseDiagonalisation) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const ScratchFolder scratch =
        seed % 7 == 0 ? ScratchFolder(std::filesystem::temp_directory_path()) : std::nullopt;
    std::vector<DenseSpace> spaces;
    for (auto count = 1 + random() % 4; count > 0; --count) {
      const int size = std::array{1, 2, 5, 40, 70, 200}[random() % 6];
      spaces.emplace_back(random_matrix(random, size, std::array{0.0, 1.0, 10.0}[seed % 3],
                                        std::array{0.0, 0.01, 0.1}[random() % 3], -100),
                          scratch);
    }
    if (seed % 5 == 0) spaces.push_back(DenseSpace(spaces.front().matrix()));  // degenerate levels
    const SearchSettings settings{.roots = std::array<std::size_t, 4>{1, 2, 5, 12}[random() % 4],
                                  .is_memory_tight = seed % 4 == 0,
                                  .shares_passes = seed % 4 % 3 != 0};
    const double tolerance = seed % 2 == 0 ? 1e-6 : 1e-10;
    std::vector<SearchSector> sectors = sectors_of(spaces);
    // Guesses of no use, some of them twice.
    for (std::size_t s = 0; s < sectors.size() && seed % 6 < 2; ++s)
      sectors[s].guesses.assign(random() % 3, spaces[s].vector_of(spaces[s].matrix().col(0)));
    RootSearch search(std::move(sectors), settings);
    ASSERT_EQ(search.converge(tolerance, go_on), kConverged);
    expect_lowest_roots(search, spaces, settings.roots, tolerance);
  }
}

TEST(RootSearch, ABlockWhoseModelRanksItTooHighIsNotLost) {
  std::mt19937 random(1);
  // The second block has the higher diagonal, but its many couplings take it lower.
  std::vector<DenseSpace> spaces{DenseSpace(random_matrix(random, 300, 0.1, 0.1)),
                                 DenseSpace(random_matrix(random, 400, 0.1, 0.1, 0.25))};
  RootSearch search(sectors_of(spaces), {});
  ASSERT_EQ(search.converge(1e-6, go_on), kConverged);
  EXPECT_EQ(search.roots().front().sector, 1U);
  expect_lowest_roots(search, spaces, 1, 1e-6);
}

TEST(RootSearch, AGuessThatIsAnExcitedStateStillGivesTheGroundState) {
  std::mt19937 random(2);
  std::vector<DenseSpace> spaces{DenseSpace(random_matrix(random, 200, 3, 0.05))};
  const Eigen::VectorXd excited = eigenpairs_of(spaces[0].matrix()).vectors.col(1);
  std::vector<SearchSector> sectors = sectors_of(spaces);
  sectors[0].guesses.push_back(spaces[0].vector_of(excited));
  RootSearch search(sectors, {});
  ASSERT_EQ(search.converge(1e-6, go_on), kConverged);
  expect_lowest_roots(search, spaces, 1, 1e-6);
}

// Two rows far up the diagonal are coupled to each other, and to the rest by no more than `link`.
Matrix with_hidden_state(std::mt19937& random, double depth, double link) {
  Matrix matrix = random_matrix(random, 300, 1, 0.01);
  const double hidden = eigenvalues_of(matrix.topLeftCorner(298, 298))[0] - depth;
  matrix.bottomRows(2) *= link;
  matrix.rightCols(2) *= link;
  matrix.bottomRightCorner(2, 2) << 20, hidden - 20, hidden - 20, 20;
  return matrix;
}

TEST(RootSearch, AStateOnHighDiagonalElementsIsFoundHoweverLittleLowerItIs) {
  for (unsigned seed = 0; seed < 80; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const double depth = std::array{1.0, 1e-2, 1e-4, -1e-4}[seed % 4];
    std::vector<DenseSpace> spaces{DenseSpace(with_hidden_state(random, depth, seed % 3 == 0 ? 0 : 1e-6))};
    RootSearch search(sectors_of(spaces), {.roots = 1 + seed % 5 / 3, .shares_passes = seed >= 40});
    ASSERT_EQ(search.converge(1e-7, go_on), kConverged);
    expect_lowest_roots(search, spaces, 1 + seed % 5 / 3, 1e-7);
  }
}

TEST(RootSearch, APieceThatNoProductReachesIsSearchedEvenIfTheModelsAreTrusted) {
  std::mt19937 random(7);
  std::vector<DenseSpace> spaces{DenseSpace(with_hidden_state(random, 0.5, 0))};
  for (const bool shares_passes : {false, true}) {
    RootSearch search(sectors_of(spaces),
                      {.shares_passes = shares_passes, .judge_models = [](std::size_t, std::size_t) {
                         return ModelTrust{HUGE_VAL, HUGE_VAL};
                       }});
    ASSERT_EQ(search.converge(1e-6, go_on), kConverged);
    expect_lowest_roots(search, spaces, 1, 1e-6);
  }
}

TEST(RootSearch, AProbeThatSharesPassesTakesAlmostNoIterationsOfItsOwn) {
  std::mt19937 random(3);
  std::vector<DenseSpace> spaces{DenseSpace(with_hidden_state(random, -0.5, 1))};
  RootSearch unprobed(sectors_of(spaces), {.follows_guesses = true});
  RootSearch late(sectors_of(spaces), {});
  RootSearch early(sectors_of(spaces), {.shares_passes = true});
  for (RootSearch* search : {&unprobed, &late, &early}) ASSERT_EQ(search->converge(1e-9, go_on), kConverged);
  expect_lowest_roots(early, spaces, 1, 1e-9);
  EXPECT_EQ(early.state().sectors[0].cleared, ProbeDepth::kEveryRow);
  const auto davidson = unprobed.state().iterations;
  EXPECT_LT(4 * (early.state().iterations - davidson), late.state().iterations - davidson);
}

TEST(RootSearch, ASearchResumedAtAnyStepRepeatsNothing) {
  std::mt19937 random(4);
  std::vector<DenseSpace> spaces{DenseSpace(random_matrix(random, 150, 2, 0.05)),
                                 DenseSpace(random_matrix(random, 150, 2, 0.05))};
  for (const bool shares_passes : {false, true}) {
    const SearchSettings settings{.roots = 3, .shares_passes = shares_passes};
    RootSearch whole(sectors_of(spaces), settings);
    std::vector<SearchState> states;
    ASSERT_EQ(whole.converge(1e-7, [&] { states.push_back(whole.state()); }), kConverged);
    for (const SearchState& state : states) {
      RootSearch resumed(sectors_of(spaces), settings, state);
      ASSERT_EQ(resumed.converge(1e-7, go_on), kConverged);
      EXPECT_EQ(resumed.state().products, whole.state().products);
      EXPECT_NEAR(resumed.roots().back().value, whole.roots().back().value, 1e-12);
    }
  }
}

TEST(RootSearch, OneWrongNumberInOneProductIsNoticed) {
  std::mt19937 random(5);
  const Matrix matrix = random_matrix(random, 200, 2, 0.05);
  for (int product = 1; product < 24; ++product) {
    std::vector<DenseSpace> spaces{DenseSpace(matrix)};
    spaces[0].spoil_product(1 + product / 2);
    RootSearch search(sectors_of(spaces), {.shares_passes = product % 2 == 0, .checks_products = true});
    EXPECT_THROW(search.converge(1e-7, go_on), std::runtime_error) << product;
  }
}

TEST(RootSearch, AnUnreachableToleranceIsNotReportedAsConverged) {
  std::mt19937 random(6);
  std::vector<DenseSpace> spaces{DenseSpace(random_matrix(random, 200, 2, 0.05, -100))};
  RootSearch search(sectors_of(spaces), {});
  EXPECT_EQ(search.converge(1e-30, go_on), RootSearch::Outcome::kStalled);
  EXPECT_LT(search.state().iterations, 300U);
  expect_lowest_roots(search, spaces, 1, 1e-11);
}

}  // namespace
}  // namespace sigmaq
