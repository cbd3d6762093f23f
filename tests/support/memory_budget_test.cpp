#include "common/support/memory_budget.h"

#include <gtest/gtest.h>

#include <map>
#include <thread>

#include "common/support/large_vector.h"
#include "common/support/parallel.h"

namespace sigmaq {
namespace {

constexpr std::size_t kMebibyte = 1 << 20;

TEST(MemoryBudget, ContainersAndLargeVectorsAreChargedUntilTheyAreFreed) {
  const MemoryBudget budget(100 * kMebibyte);
  {
    std::vector<char> bytes(3 * kMebibyte);
    const Vector large(kMebibyte);
    EXPECT_EQ(budget.used(), 11 * kMebibyte);
    std::ranges::stable_sort(bytes);
  }
  EXPECT_EQ(budget.used(), 0);
  EXPECT_GE(budget.peak(), 11 * kMebibyte);
}

TEST(MemoryBudget, WhatWouldPassTheLimitIsRefusedOnEveryThreadOfALoop) {
  const MemoryBudget budget(10 * kMebibyte);
  omp_set_num_threads(3);
  std::atomic<int> refused = 0;
  parallel_for(60, [&](std::size_t) {
    try {
      EXPECT_TRUE(std::vector<char>(30 * kMebibyte).empty());
    } catch (const OverBudget&) {
      ++refused;
    }
  });
  EXPECT_EQ(refused, 60);
  EXPECT_EQ(budget.used(), 0);
}

TEST(MemoryBudget, ManySmallBlocksCannotPassItEither) {
  const MemoryBudget budget(10 * kMebibyte);
  std::vector<std::vector<char>> blocks;
  EXPECT_THROW(while (blocks.size() < 20000) blocks.emplace_back(2000), OverBudget);
}

TEST(MemoryBudget, AnotherThreadsCallHasItsOwn) {
  const MemoryBudget budget(kMebibyte);
  std::size_t size = 0;
  std::jthread([&] { size = std::vector<char>(20 * kMebibyte).size(); }).join();
  EXPECT_EQ(size, 20 * kMebibyte);
  EXPECT_LT(budget.peak(), kMebibyte);
}

}  // namespace
}  // namespace sigmaq
