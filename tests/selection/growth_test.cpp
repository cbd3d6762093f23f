#include "master/selection/growth.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace sigmaq {
namespace {

constexpr int kChainLength = 60;

// One alpha electron at a site.
void add_site(DeterminantList& list, int site) {
  toggle(list.alpha.push_empty(), site);
  list.beta.push_empty();
}

IrrepSpace electron_on(const std::vector<double>& coefficients) {
  IrrepSpace space{
      .weights = {1},
      .wave_function = {{StringList(kChainLength), StringList(kChainLength)}, {{0, coefficients}}}};
  for (int site = 0; site < std::ssize(coefficients); ++site)
    add_site(space.wave_function.determinants, site);
  return space;
}

ScoredList sites_from(int first, const std::vector<float>& scores) {
  ScoredList list{{StringList(kChainLength), StringList(kChainLength)}, scores};
  for (int k = 0; k < std::ssize(scores); ++k) add_site(list.determinants, first + k);
  return list;
}

std::vector<int> sites_of(const IrrepSpace& space) {
  std::vector<int> sites;
  sites.reserve(space.size());
  for (std::size_t d = 0; d < space.size(); ++d)
    sites.push_back(orbitals_of(space.wave_function.determinants.alpha[d]).front());
  return sites;
}

SelectionProblem one_electron() {
  const Integrals none = Integrals::restricted(
      kChainLength, 0, std::vector<double>(std::size_t{kChainLength} * kChainLength), {kChainLength, {}, {}});
  const std::vector<int> labels(kChainLength);
  return {{make_problem({none, {1, 0}, labels, {}}, Symmetry{labels}, kFullCi, {}, SIZE_MAX)}};
}

TEST(Growth, SpacesShareTheRoomByTheScoresOfTheirCandidates) {
  IrrepSpace first = electron_on({1});
  IrrepSpace second = electron_on({1});
  first.candidates = sites_from(1, {1, 9, 8});
  second.candidates = sites_from(1, {7, 2});
  const Choice choice =
      grow({&first, &second}, 5, true, [](auto&, double) { FAIL() << "there were candidates enough"; });
  EXPECT_EQ(choice.size, 3);
  EXPECT_TRUE(choice.is_limited);
  EXPECT_THAT(sites_of(first), testing::ElementsAre(0, 2, 3));
  EXPECT_THAT(sites_of(second), testing::ElementsAre(0, 1));
  EXPECT_THAT(first.wave_function.states[0].coefficients, testing::ElementsAre(1, 0, 0));
}

TEST(Growth, AlongAChainTakesNeighboursOfNeighboursUntilTheStepIsFullOrTheChainEnds) {
  const auto next_site = [](std::vector<IrrepSpace>& edges, double) {
    const int size = int(edges[0].size());
    EXPECT_NE(edges[0].wave_function.states[0].coefficients.back(), 0);
    edges[0].candidates = sites_from(size, std::vector<float>(size < kChainLength ? 1 : 0, 1));
  };
  for (const int aim : {25, 100}) {
    IrrepSpace space = electron_on(std::vector(10, 0.3));
    space.candidates = sites_from(10, {1});
    EXPECT_EQ(grow({&space}, aim, true, next_site).is_limited, aim < kChainLength);
    EXPECT_EQ(space.size(), std::min(aim, kChainLength));
  }
}

TEST(Growth, ShrinkingKeepsTheHeaviestDeterminants) {
  std::vector spaces{electron_on({0.1, 0.7, 0.05, -0.6})};
  EXPECT_EQ(smallest_useful_size(spaces, true), 2);
  ASSERT_TRUE(shrink(spaces, 2, one_electron()));
  EXPECT_THAT(sites_of(spaces[0]), testing::ElementsAre(1, 3));
  EXPECT_THAT(spaces[0].wave_function.states[0].coefficients, testing::ElementsAre(0.7, -0.6));
}

TEST(Growth, ACompactStateDoesNotCrowdOutOneThatIsSpread) {
  std::vector spaces{electron_on(std::vector(10, 0.316)), electron_on(std::vector(40, 0.158))};
  ASSERT_TRUE(shrink(spaces, 10, one_electron()));
  EXPECT_EQ(spaces[0].size(), 2);
  EXPECT_EQ(spaces[1].size(), 8);
  EXPECT_FALSE(shrink(spaces, 1, one_electron()));
  EXPECT_EQ(total_size(spaces), 10);
}

TEST(Growth, TheSizeForAPt2FollowsAPowerLaw) {
  const SelectionStep before{1000, {{.pt2 = {-0.04, 0}}}};
  const SelectionStep last{4000, {{.pt2 = {-0.02, 0}}}};
  EXPECT_NEAR(size_for_pt2(before, last, 0.01), 16000, 2000);
  EXPECT_EQ(size_for_pt2(before, {4000, before.states}, 0.01), HUGE_VAL);
}

}  // namespace
}  // namespace sigmaq
