#include <gtest/gtest.h>

#include "common/device/device_products.h"
#include "common/sigma/reference.h"
#include "tests/device/test_device.h"
#include "tests/sigma/random_cases.h"

namespace sigmaq::samples {
namespace {

constexpr double kPlenty = 1 << 30;

// In doubles or rounded, on the host and on the device.
struct RandomVector {
  RandomVector(device::Device& device, std::size_t size, Generator& random) : values(random.vector(size)) {
    if (random.below(2) == 0) {
      exact = {device, values};
      return;
    }
    std::vector<RoundedRun> packed(rounded_runs(size));
    pack_runs(values, packed.data());
    unpack_runs(packed.data(), values);
    runs = {device, packed};
  }

  Vector values;
  device::Array<double> exact;
  device::Array<RoundedRun> runs;
};

Vector on_host(const VectorHandle& vector) {
  Vector values(device::DeviceVector::of(vector).size());
  device::DeviceVector::of(vector).read(0, values);
  return values;
}

// Multiplies random blocks, whole and in random slices, and holds some rows of each against the twin.
void expect_equal_to_twin(const Case& sample, KernelKind kind, double spare_memory, Generator& random,
                          std::size_t most_rows = 30) {
  const Integrals& integrals = sample.integrals;
  device::Device device = open_tested_device(1 + random.below(2));
  const std::vector<Space> parts = sectors_of(integrals, sample.space);
  device::DeviceProducts products(device, integrals, sample.space, kind, Summation::kFastest, spare_memory);
  for (const Space& part : parts) {
    std::vector<RandomVector> block;
    std::vector<device::Numbers> numbers;
    for (int v = random.below(2) * random.below(6); v >= 0; --v) {
      block.emplace_back(device, part.size(), random);
      numbers.push_back({block.back().exact.in(), block.back().runs.in()});
    }
    const std::size_t first = random.below(part.size()), last = first + 1 + random.below(part.size() - first);
    for (const Interval rows : {Interval{0, part.size()}, Interval{first, last}}) {
      std::vector<Vector> sigma;
      for (const VectorHandle& image : products.multiply(part, rows, numbers))
        sigma.push_back(on_host(image));
      ASSERT_EQ(sigma.size(), block.size());
      for (std::size_t i = 0; i < std::min(rows.size(), most_rows); ++i) {
        const std::size_t row = rows.size() <= most_rows ? i : i * (rows.size() - 1) / (most_rows - 1);
        std::vector<double> expected(block.size());
        for_each_coupling(integrals, part, rows.first + row, [&](std::size_t column, double element) {
          for (std::size_t v = 0; v < block.size(); ++v) expected[v] += element * block[v].values[column];
        });
        for (std::size_t v = 0; v < block.size(); ++v)
          ASSERT_NEAR(sigma[v][row], expected[v], 1e-10)
              << "row " << rows.first + row << " of label " << part.sector.label << ", flip "
              << part.sector.flip;
      }
    }
  }
}

// With no spare memory, no index is kept and no matrix is dense.
template <class Check>
void for_each_seed(unsigned first, unsigned count, const Check& check) {
  for (unsigned seed = first; seed < first + count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Generator random(seed);
    const EmulatedWith batch("BATCH", std::array{2e4, 1e7}[random.below(2)]);
    check(random, std::array{0.0, 3e4, kPlenty}[random.below(3)]);
  }
}

void check_random_cases(unsigned first, unsigned count, const std::vector<int>& orbital_counts,
                        const std::vector<Shape>& shapes) {
  for_each_seed(first, count, [&](Generator& random, double spare_memory) {
    const int orbitals = orbital_counts[random.below(orbital_counts.size())];
    const Case sample = random_case(random, orbitals, shapes[random.below(shapes.size())]);
    const KernelShape shape = shape_of(sample.space);
    expect_equal_to_twin(sample, device::kernel_for(sample.integrals, shape, Summation::kFastest),
                         spare_memory, random);
  });
}

TEST(DeviceProducts, ListsEqualTheTwinHoweverSlicedAndWhateverTheMemory) {
  check_random_cases(0, 120, {1, 2, 3, 5, 7, 9},
                     {Shape::kList, Shape::kSpinCompleteList, Shape::kOrderedByHoles, Shape::kExcitations});
}

TEST(DeviceProducts, StringProductsEqualTheTwin) {
  for_each_seed(1000, 80, [](Generator& random, double spare_memory) {
    expect_equal_to_twin(random_case(random, 1 + random.below(9), Shape::kStringProduct),
                         KernelKind::kProduct, spare_memory, random);
  });
}

TEST(DeviceProducts, StringsOfSeveralWordsEqualTheTwin) {
  check_random_cases(2000, 16, {64, 65, 129, 200},
                     {Shape::kList, Shape::kSpinCompleteList, Shape::kStringProduct});
}

TEST(DeviceProducts, FullCisEqualTheTwin) {
  for_each_seed(3000, 80, [](Generator& random, double spare_memory) {
    expect_equal_to_twin(random_full_ci(random, 8, random.below(4) == 0), KernelKind::kFullCi, spare_memory,
                         random, 12);
  });
}

TEST(DeviceProducts, ALatticeWithAndWithoutASpinPenaltyEqualsTheTwin) {
  Generator random(10);
  const Integrals ring = hubbard_ring(9);
  for (const int beta : {2, 3}) {
    const Space space = full_space({std::vector<int>(9)}, 3, beta);
    for (const auto& [integrals, kind] :
         {std::pair(ring, KernelKind::kProduct),
          std::pair(with_spin_penalty(ring, 0.3, beta), KernelKind::kFullCi)}) {
      ASSERT_EQ(device::kernel_for(integrals, shape_of(space), Summation::kFastest), kind);
      expect_equal_to_twin({integrals, space}, kind, kPlenty, random);
    }
  }
}

struct LongList : testing::Test {
  Generator random{9};
  Symmetry symmetry = random.symmetry(9, 0);
  Integrals integrals = random.integrals(symmetry, first_orbitals(9), Kind::kRestricted);
  Space space = list_space(
      {random.strings(9, first_orbitals(9), 4, 8000), random.strings(9, first_orbitals(9), 3, 8000)},
      symmetry);
  Vector x = random.vector(space.size());
  IndexStatistics statistics;

  Vector product(int threads, Summation summation, double spare_memory) {
    device::Device device = open_tested_device(threads);
    device::DeviceProducts products(device, integrals, space, KernelKind::kList, summation, spare_memory);
    const device::Array<double> on_device(device, x);
    Vector sigma =
        on_host(products.multiply(space, {0, x.size()}, std::array{device::Numbers{on_device.in()}}).front());
    statistics = products.statistics();
    return sigma;
  }
};

TEST_F(LongList, AReproducibleSumIsTheSameToTheLastBitWhateverTheThreadsAndTheMemory) {
  const Vector first = product(1, Summation::kReproducible, kPlenty);
  EXPECT_TRUE(product(3, Summation::kReproducible, kPlenty) == first);
  EXPECT_TRUE(product(2, Summation::kReproducible, 0) == first);
  const Vector unrounded = product(1, Summation::kFastest, kPlenty);
  for (std::size_t i = 0; i < x.size(); ++i) ASSERT_NEAR(first[i], unrounded[i], 1e-11);
}

TEST_F(LongList, TheIndexKeepsToItsMemory) {
  product(1, Summation::kFastest, kPlenty);
  const IndexStatistics whole = statistics;
  EXPECT_EQ(whole.kept, 1);
  product(1, Summation::kFastest, 0);
  const IndexStatistics none = statistics;
  EXPECT_EQ(none.kept, 0);
  const auto index_bytes = double(whole.bytes - none.bytes);
  product(1, Summation::kFastest, index_bytes);
  EXPECT_GT(statistics.kept, 0.2);
  EXPECT_LT(double(statistics.bytes - none.bytes), index_bytes);
}

TEST_F(LongList, AProductThatIsOffByOnePartInTenThousandIsNeverReturned) {
  if (tested_choice() != DeviceChoice::kEmulated) GTEST_SKIP() << "only the emulated device errs on request";
  const EmulatedWith fault("ERRS_AT", 1);
  EXPECT_THROW(product(1, Summation::kFastest, kPlenty), device::Failure);
}

}  // namespace
}  // namespace sigmaq::samples
