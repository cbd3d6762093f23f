#include "common/jobs/sigma_job.h"

#include <gtest/gtest.h>

#include "common/sigma/reference.h"
#include "common/simd/rounding.h"
#include "master/solver/solver.h"
#include "tests/chemistry/random_problems.h"

namespace sigmaq::samples {
namespace {

// Rounds the vectors in place, and sends them in their 8 bits.
Round round_of(Sector sector, std::vector<Vector>& vectors) {
  return sigma_round(sector, vectors[0].size(), int(vectors.size()), Precision::kRounded,
                     [&](int v, std::span<std::byte> place) {
                       std::vector<RoundedRun> runs(rounded_runs(vectors[v].size()));
                       pack_runs(vectors[v], runs.data());
                       unpack_runs(runs.data(), vectors[v]);
                       std::ranges::copy(std::as_bytes(std::span(runs)), place.begin());
                     });
}

TEST(TrialVectors, RoundingLeavesExactlyWhatIsDecoded) {
  Generator random(1);
  for (const std::size_t size : {1, 63, 64, 65, 40000}) {
    const std::vector<Vector> original{random.vector(size), Vector(size, 0.0), random.vector(size)};
    std::vector<Vector> rounded = original;
    const Bytes input = round_of({}, rounded).input;
    const ByteView bytes = ByteView(input).last(3 * encoded_size(Precision::kRounded, size));
    EXPECT_LE(bytes.size(), 3 * (size * 17 / 16 + 68));
    const Vector decoded = decode_vectors(bytes, Precision::kRounded, size, 3);
    for (std::size_t i = 0; i < 3 * size; ++i) {
      ASSERT_EQ(decoded[i], rounded[i % 3][i / 3]);
      ASSERT_NEAR(decoded[i], original[i % 3][i / 3], 0.51 / 127);
    }
  }
}

TEST(SigmaJob, TasksOfSeparateWorkersAddUpToTheProduct) {
  Generator random(2);
  const Symmetry symmetry = random.symmetry(9, 1);
  const Integrals integrals = random.integrals(symmetry, first_orbitals(9), Kind::kUnrestricted);
  const Space space = list_space(
      {random.strings(9, first_orbitals(9), 3, 2000), random.strings(9, first_orbitals(9), 2, 2000)},
      symmetry);
  const Space part = space.sector_of({1, 0});
  const JobDefinition job = sigma_job(integrals, space, 2);
  std::vector<Vector> vectors{random.vector(part.size()), random.vector(part.size())};
  const Round round = round_of(part.sector, vectors);
  ASSERT_GT(round.units(), 3U);
  std::vector<double> sigma(2 * part.size(), NAN);
  for (const UnitRange units : {UnitRange{3, round.units()}, UnitRange{0, 1}, UnitRange{1, 3}}) {
    const auto worker =
        prepare_worker(job.kind, std::vector<ByteView>(job.blobs.begin(), job.blobs.end()), {1, 1 << 30});
    worker->begin_round(round.input);
    worker->run(units, std::as_writable_bytes(std::span(sigma))
                           .subspan(round.result_offsets[units.first], worker->result_size(units)));
  }
  for (std::size_t i = 0; i < sigma.size(); ++i)
    ASSERT_NEAR(sigma[i], reference_product(integrals, part, i / 2, vectors[i % 2]), 1e-10);
}

// Computes rightly, lets `spoil` change the result, and counts what the master's own check says of it.
class FaultyExecutor : public Executor {
 public:
  explicit FaultyExecutor(std::function<void(std::span<double>)> spoil) : spoil_(std::move(spoil)) {}

  void start_job(JobDefinition job, const Resources& local, const WorkerFactory& factory) override {
    honest_->start_job(std::move(job), local, factory);
  }

  void drop_worker() override { honest_->drop_worker(); }

  void run_round(const Round& round, std::span<std::byte> result) override {
    honest_->run_round(round, result);
    spoil_({reinterpret_cast<double*>(result.data()), result.size() / sizeof(double)});
    ++(round.is_plausible({0, round.units()}, result) ? accepted : rejected);
  }

  int accepted = 0;
  int rejected = 0;

 private:
  std::unique_ptr<Executor> honest_ = make_local_executor();
  std::function<void(std::span<double>)> spoil_;
};

Solution solve_through(Executor& executor) {
  Generator random(3);
  const System system{random.integrals(random.symmetry(7, 0), first_orbitals(7), Kind::kRestricted),
                      {3, 2},
                      std::vector<int>(7),
                      {}};
  const Problem problem = make_problem(system, kFullCi, {}, 1 << 30);
  return solve(problem, {{1, 1 << 30}, Placement::kShared, executor}, {});
}

TEST(Verification, RightResultsAreAllAccepted) {
  FaultyExecutor executor([](std::span<double>) {});
  EXPECT_TRUE(solve_through(executor).converged());
  EXPECT_GT(executor.accepted, 5);
  EXPECT_EQ(executor.rejected, 0);
}

// Scaling keeps the matrix symmetric, so only the recomputed rows can show it.
TEST(Verification, ANodeThatIsSlightlyWrongEverywhereIsCaughtInItsSlicesAndAtTheEnd) {
  FaultyExecutor executor([](std::span<double> sigma) {
    for (double& value : sigma) value *= 1 + 1e-7;
  });
  EXPECT_THROW(solve_through(executor), std::runtime_error);
  EXPECT_GT(executor.rejected, executor.accepted);
}

TEST(Verification, ANodeThatIsWrongInOneRowNeverYieldsAnAnswer) {
  FaultyExecutor executor([](std::span<double> sigma) { sigma[sigma.size() / 3] += 1e-5; });
  EXPECT_THROW(solve_through(executor), std::runtime_error);
}

TEST(Verification, ANumberThatIsNotFiniteIsRejected) {
  FaultyExecutor executor([](std::span<double> sigma) { sigma.back() = INFINITY; });
  EXPECT_THROW(solve_through(executor), std::runtime_error);
  EXPECT_EQ(executor.accepted, 0);
}

}  // namespace
}  // namespace sigmaq::samples
