#include "master/qmc/reblocking.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace sigmaq {
namespace {

// White noise, and a slow part that forgets by `memory` in each block. Its true mean is 0.
struct Process {
  int chains = 1;
  int blocks = 0;
  double memory = 0;
  double slow_share = 1;  // of the variance of one block
  double weight_scatter = 0;

  std::vector<Stretch> draw(std::mt19937_64& random) const {
    std::normal_distribution<double> normal;
    std::vector<Stretch> stretches;
    for (int chain = 0; chain < chains; ++chain) {
      double slow = normal(random);
      for (int block = 0; block < blocks; ++block) {
        slow = memory * slow + std::sqrt(1 - memory * memory) * normal(random);
        const double value = std::sqrt(slow_share) * slow + std::sqrt(1 - slow_share) * normal(random);
        const double weight = weight_scatter == 0 ? 1 : std::exp(weight_scatter * normal(random));
        stretches.push_back({block == 0, double(block), 1, weight, weight * value});
      }
    }
    return stretches;
  }
};

struct Coverage {
  double trials = 0, within_one = 0, within_two = 0;

  void add(const Estimate& estimate) {
    ++trials;
    within_one += std::abs(estimate.mean) < estimate.error ? 1 : 0;
    within_two += std::abs(estimate.mean) < 2 * estimate.error ? 1 : 0;
  }

  // A normal distribution has 68.3% and 95.4%.
  void check(std::string_view name) const {
    fmt::print("{}: {:.3f} and {:.3f}\n", name, within_one / trials, within_two / trials);
    EXPECT_NEAR(within_one / trials, 0.70, 0.06) << name;
    EXPECT_NEAR(within_two / trials, 0.955, 0.03) << name;
  }
};

TEST(Reblocking, ErrorBarsCoverTheTrueMeanForShortLongAndManyChains) {
  std::mt19937_64 random(1);
  for (const Process& process :
       {Process{1, 16}, Process{1, 40, 0.3}, Process{2, 50, 0.5}, Process{1, 500}, Process{1, 1000, 0.9},
        Process{2, 1000, 0.95, 0.1}, Process{4, 200, 0.7, 1, 0.5}, Process{30, 10, 0.9},
        Process{300, 3, 0.99}, Process{300, 1, 0, 1, 0.5}}) {
    Coverage coverage;
    for (int trial = 0; trial < 1000; ++trial) coverage.add(reblock(process.draw(random)));
    coverage.check(
        fmt::format("{} chains of {} blocks, memory {}", process.chains, process.blocks, process.memory));
  }
}

TEST(Reblocking, AChainThatIsNotMuchLongerThanItsMemoryIsCalledUnreliable) {
  std::mt19937_64 random(2);
  int reliable = 0;
  for (int trial = 0; trial < 200; ++trial)
    reliable += int(reblock(Process{1, 200, 0.98}.draw(random)).is_reliable);
  EXPECT_LT(reliable, 30);
  EXPECT_FALSE(reblock(Process{1, 8}.draw(random)).is_reliable);
  EXPECT_TRUE(std::isnan(reblock(Process{1, 1}.draw(random)).error));
  EXPECT_TRUE(std::isnan(reblock({}).mean));
}

TEST(Reblocking, StoppingAtATargetErrorKeepsTheErrorBarHonest) {
  std::mt19937_64 random(3);
  for (const auto& [memory, target] : {std::pair(0.0, 0.2), {0.0, 0.05}, {0.6, 0.3}, {0.6, 0.07}}) {
    Coverage coverage;
    for (int trial = 0; trial < 600; ++trial) {
      const std::vector<Stretch> chain = Process{1, 4000, memory}.draw(random);
      Estimate estimate;
      for (std::size_t blocks = 2; blocks < chain.size() && !is_surely_below(estimate, target);
           blocks += 1 + blocks / 30)
        estimate = reblock({chain.begin(), chain.begin() + std::ptrdiff_t(blocks)});
      coverage.add(estimate);
    }
    coverage.check(fmt::format("memory {}, target {}", memory, target));
  }
}

TEST(Reblocking, TheMeanWeighsAPartialBlockByItsWeight) {
  EXPECT_DOUBLE_EQ(reblock({{true, 0, 1, 8, 8 * 1.0}, {false, 1, 0.25, 2, 2 * 6.0}}).mean, 2);
}

TEST(WarmUp, ADriftThatOnlyManyChainsRevealIsDropped) {
  std::mt19937_64 random(4);
  std::vector<Stretch> stretches = Process{2000, 64}.draw(random);
  for (Stretch& stretch : stretches) stretch.sum += std::exp(-stretch.first / 2);
  const Estimate biased = reblock(stretches);
  EXPECT_GT(biased.mean, 10 * biased.error);
  const WarmUp warm_up = find_warm_up(stretches);
  EXPECT_TRUE(warm_up.is_over);
  EXPECT_LE(warm_up.blocks, 16);
  const Estimate estimate = reblock(without_first(warm_up.blocks, stretches));
  EXPECT_LT(std::abs(estimate.mean), 3 * estimate.error);
}

TEST(WarmUp, ADriftThatNeverEndsIsNamed) {
  std::mt19937_64 random(5);
  std::vector<Stretch> stretches = Process{200, 64}.draw(random);
  for (Stretch& stretch : stretches) stretch.sum += stretch.first / 64;
  EXPECT_FALSE(find_warm_up(stretches).is_over);
}

TEST(WarmUp, ARareBurstOfOneChainIsKept) {
  std::mt19937_64 random(7);
  for (const int chains : {1, 20}) {
    std::vector<Stretch> stretches = Process{chains, 128}.draw(random);
    for (int block = 0; block < 4; ++block) stretches[20 + block].sum -= std::ldexp(40 * chains, -block);
    EXPECT_EQ(find_warm_up(stretches).blocks, 0);
  }
}

TEST(WarmUp, ChainsInEquilibriumAlmostNeverLoseBlocks) {
  std::mt19937_64 random(6);
  int dropped = 0;
  for (int trial = 0; trial < 500; ++trial)
    dropped += int(find_warm_up(Process{2, 200, 0.5}.draw(random)).blocks > 0);
  EXPECT_LE(dropped, 5);
}

}  // namespace
}  // namespace sigmaq
