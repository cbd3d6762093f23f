#include "master/selection/sampling.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <random>
#include <set>

#include "master/selection/extrapolation.h"

namespace sigmaq {
namespace {

// Two sums whose terms fall with their rank, and scatter widely about that.
class SkewedTerms {
 public:
  explicit SkewedTerms(std::size_t count) : items_(count) {
    std::mt19937 random(1);
    std::iota(items_.begin(), items_.end(), 0);
    for (std::size_t i = 0; i < 2 * count; ++i) {
      values_.push_back(-std::lognormal_distribution(0.0, 0.7)(random) / std::pow(double(i + 20), 1.3));
      exact[i % 2] += values_.back();
    }
  }

  std::vector<EnergyEstimate> sample(std::array<double, 2> errors, std::uint64_t seed) {
    measured.clear();
    return sample_sums(items_, errors, seed, [&](const std::vector<std::uint32_t>& items) {
      Measured result;
      for (const std::size_t item : items) {
        EXPECT_TRUE(measured.insert(item).second);
        result.values.insert(result.values.end(), {values_[2 * item], values_[2 * item + 1]});
        result.costs.push_back(1e7 / double(item + 10));
      }
      return result;
    });
  }

  std::array<double, 2> exact{};
  std::set<std::size_t> measured;

 private:
  std::vector<std::uint32_t> items_;
  std::vector<double> values_;
};

TEST(Sampling, ErrorBarsCoverTheSumAsOftenAsTheyShould) {
  SkewedTerms terms(20000);
  constexpr int kSeeds = 1000;
  double within_one = 0, within_two = 0, bias = 0;
  for (int seed = 0; seed < kSeeds; ++seed) {
    const EnergyEstimate estimate = terms.sample({0.01, HUGE_VAL}, seed)[0];
    ASSERT_LE(estimate.error, 0.01);
    ASSERT_LT(terms.measured.size(), 20000 / 2);
    const double deviation = (estimate.value - terms.exact[0]) / estimate.error;
    within_one += std::abs(deviation) < 1 ? 1.0 / kSeeds : 0;
    within_two += std::abs(deviation) < 2 ? 1.0 / kSeeds : 0;
    bias += deviation / kSeeds;
  }
  EXPECT_NEAR(within_one, 0.683, 0.045);
  EXPECT_NEAR(within_two, 0.954, 0.025);
  EXPECT_NEAR(bias, 0, 0.2);
}

TEST(Sampling, AnErrorThatNoSampleReachesGivesTheExactSums) {
  for (const std::size_t count : {0, 1, 3, 9, 1000}) {
    SkewedTerms terms(count);
    const auto estimates = terms.sample({1, 1e-14}, 1);
    for (const int k : {0, 1}) {
      EXPECT_NEAR(estimates[k].value, terms.exact[k], 1e-13);
      EXPECT_EQ(estimates[k].error, 0);
    }
  }
}

std::vector<SelectionStep::State> steps_on(const std::function<double(double)>& energy_at) {
  std::vector<SelectionStep::State> history;
  for (const double pt2 : {-0.3, -0.016, -0.008, -0.004, -0.002})
    history.push_back({energy_at(pt2), {pt2, 0}});
  return history;
}

TEST(Extrapolation, AStraightLineIsFollowedToItsEnd) {
  EXPECT_NEAR(
      extrapolate(steps_on([](double pt2) { return -76 - 0.9 * pt2; })).value_or(EnergyEstimate()).value, -76,
      1e-12);
}

TEST(Extrapolation, TheUncertaintyCoversABend) {
  const auto estimate =
      extrapolate(steps_on([](double pt2) { return -76 - pt2 + 3 * pt2 * pt2; })).value_or(EnergyEstimate());
  EXPECT_GT(std::abs(estimate.value + 76), 1e-5);
  EXPECT_LT(std::abs(estimate.value + 76), estimate.error);
  EXPECT_LT(estimate.error, 5e-4);
}

TEST(Extrapolation, TwoStepsAreTooFew) {
  EXPECT_FALSE(extrapolate(std::vector<SelectionStep::State>{{-1, {-0.2, 0}}, {-1.1, {-0.1, 0}}}));
}

TEST(Extrapolation, StatesThatCrossKeepTheirOwnHistory) {
  const std::vector<SelectionStep> steps{{10, {{-2.0, {}, 0, 3}, {-1.9, {}, 0, 1}}},
                                         {20, {{-2.2, {}, 0, 1}, {-2.1, {}, 0, 3}}}};
  EXPECT_EQ(history_of(steps, 0).front().energy, -1.9);
  EXPECT_EQ(history_of(steps, 1).front().energy, -2.0);
}

}  // namespace
}  // namespace sigmaq
