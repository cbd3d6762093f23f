#include "master/qmc/analysis.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

namespace sigmaq {
namespace {

// Of one sample.
BlockRecord block_of(std::uint64_t stream, std::uint64_t series, std::uint64_t number, double energy) {
  return {
      stream, series, 4 * number, 4, {1, 1, energy, energy * energy, 3, energy - 3, {0, 0, 2 * energy}, 0.5}};
}

TEST(Ledger, CountsARepeatedBlockOnce) {
  Ledger ledger;
  ledger.include({0.01, 4});
  EXPECT_TRUE(ledger.add(block_of(7, 0, 0, 1)));
  EXPECT_TRUE(ledger.add(block_of(7, 0, 1, 3)));
  EXPECT_FALSE(ledger.add(block_of(7, 0, 1, 3)));
  EXPECT_FALSE(ledger.add(block_of(7, 0, 0, 1)));
  EXPECT_TRUE(ledger.add(block_of(8, 0, 0, 5)));
  const Analysis result = analyse(ledger);
  EXPECT_EQ(result.blocks, 3);
  EXPECT_DOUBLE_EQ(result.of[kEnergy].mean, 3);
  EXPECT_DOUBLE_EQ(result.of[kVariance].mean, 8.0 / 3);
  EXPECT_DOUBLE_EQ(result.of[kDipoleZ].mean, 6);
}

TEST(Ledger, TakesTheBlocksOfAStreamInAnyOrder) {
  Ledger ledger;
  ledger.include({0.01, 4});
  const std::array numbers{5, 6, 2, 9, 0, 1, 4, 3, 8, 7};
  for (const int number : numbers) EXPECT_TRUE(ledger.add(block_of(7, 0, number, number)));
  for (const int number : numbers) EXPECT_FALSE(ledger.add(block_of(7, 0, number, number)));
  EXPECT_TRUE(std::ranges::is_sorted(ledger.series()[0].chains.at(7).cells, {}, &Ledger::Cell::first));
  const Analysis result = analyse(ledger);
  EXPECT_EQ(result.blocks, 10);
  EXPECT_DOUBLE_EQ(result.of[kEnergy].mean, 4.5);
}

TEST(Ledger, StaysSmallOverALongRunAndKeepsItsMeansAndErrors) {
  constexpr int kWorkers = 4, kBlocks = 50'000;
  std::mt19937_64 random(1);
  std::normal_distribution<double> energy(-1000, 2);
  Ledger fine, coarse(1500 * Ledger::kBytesOfACell);
  for (Ledger* ledger : {&fine, &coarse}) ledger->include({0.01, 4});
  for (int block = 0; block < kBlocks; ++block)
    for (int worker = 0; worker < kWorkers; ++worker) {
      const BlockRecord record = block_of(worker, 0, block, energy(random));
      for (Ledger* ledger : {&fine, &coarse}) ledger->add(record);
    }
  EXPECT_LT(fine.series()[0].chains.at(0).cells.size(), 1300);
  EXPECT_LE(coarse.series()[0].chains.at(0).cells.size(), 1500 / kWorkers);
  const double error = 2 / std::sqrt(kWorkers * kBlocks);
  for (const Analysis& result : {analyse(fine), analyse(coarse)}) {
    EXPECT_EQ(result.blocks, kWorkers * kBlocks);
    EXPECT_NEAR(result.of[kEnergy].mean, -1000, 3 * error);
    EXPECT_NEAR(result.of[kEnergy].error, error, 0.25 * error);
    EXPECT_NEAR(result.of[kVariance].mean, 4, 3 * 4 * std::sqrt(2.0 / (kWorkers * kBlocks)));
    EXPECT_NEAR(result.of[kVariance].error, std::sqrt(8) * error, 0.25 * std::sqrt(8) * error);
  }
  EXPECT_NEAR(analyse(fine).of[kEnergy].mean, analyse(coarse).of[kEnergy].mean, 1e-10);
}

TEST(Extrapolation, ALineThroughTwoPointsHasTheTextbookError) {
  const PolynomialFit fit =
      fit_polynomial(std::array{0.01, 0.04}, std::array<Estimate, 2>{{{-2.99, 3e-3}, {-2.96, 6e-3}}}, 1);
  EXPECT_NEAR(fit.coefficients[0], -3, 1e-12);
  EXPECT_NEAR(fit.coefficients[1], 1, 1e-10);
  EXPECT_NEAR(fit.errors[0], std::hypot(4 * 3e-3, 6e-3) / 3, 1e-12);
  EXPECT_NEAR(fit.chi_squared, 0, 1e-12);
}

TEST(Extrapolation, TakesAParabolaOnlyWhereTheEnergiesAreCurved) {
  for (const double curvature : {0.0, 100.0}) {
    std::mt19937_64 random(2);
    std::normal_distribution<double> noise(0, 0.01);
    Ledger ledger;
    for (const double step : {0.04, 0.01, 0.02}) {
      const std::size_t series = ledger.include({step, 4});
      for (int block = 0; block < 1000; ++block)
        ledger.add(block_of(series, series, block, -3 + step + curvature * step * step + noise(random)));
    }
    const Analysis result = analyse(ledger);
    EXPECT_EQ(result.fit->degree(), curvature == 0 ? 1 : 2);
    EXPECT_NEAR(result.of[kEnergy].mean, -3, 3 * result.of[kEnergy].error);
    EXPECT_NEAR(result.of[kPotential].mean, -6, 3 * result.of[kPotential].error);
    EXPECT_EQ(result.series[0].time_step, 0.01);
    EXPECT_EQ(history_of(ledger, result.series[0]).back().of[kEnergy].mean,
              result.series[0].of[kEnergy].mean);
  }
}

}  // namespace
}  // namespace sigmaq
