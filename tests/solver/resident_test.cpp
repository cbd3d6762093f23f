#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <thread>

#include "common/chemistry/spin.h"
#include "common/jobs/chemistry_blobs.h"
#include "common/jobs/shard_program.h"
#include "common/sigma/reference.h"
#include "master/davidson/search_space.h"
#include "master/resident/scattered_sums.h"
#include "master/solver/logged_densities.h"
#include "master/solver/solver.h"
#include "tests/solver/random_solves.h"
#include "tests/support/temporary_folder.h"

namespace sigmaq::samples {
namespace {

TEST(Layers, EachHoldsAboutEightMoreBitsAndIsExactAsShorts) {
  Vector rest = Generator(1).vector(1000);
  std::vector<RoundedRun> runs(rounded_runs(rest.size()));
  for (int layer = 1; layer <= kExactLayers; ++layer) {
    peel_layer(rest, runs.data());
    for (const double value : rest) ASSERT_LE(std::abs(value), std::exp2(-7 * layer));
    Vector values(rest.size());
    unpack_runs(runs.data(), values);
    std::vector<Short> shorts(runs.size() * kRoundedRun);
    shorten_runs(runs, shorts.data());
    for (std::size_t i = 0; i < values.size(); ++i) ASSERT_EQ(widened(shorts[i]), values[i]);
  }
}

TEST(ResidentVectors, GiveTheStatesOfOneProcessWhateverGroupsComeAndGo) {
  for (unsigned seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const auto [list, problem] = random_problem(seed);
    Generator random(seed);
    PretendCluster cluster;
    for (int group = random.below(3); group >= 0; --group) cluster.add(1 + random.below(3));
    int faults_left = seed % 3 == 0 ? 0 : 6;
    cluster.on_wait = [&](const std::string&) { cluster.add(2); };
    cluster.before_step = [&] {
      if (faults_left == 0 || random.below(60) != 0) return;
      --faults_left;
      random.below(3) == 0 ? cluster.add(4) : cluster.lose(random.below(9));
    };
    const Solution found = solve_on(cluster, problem);
    expect_same(found, solve_here(problem));
    expect_eigenstates(problem, found.wave_function);
  }
}

Problem small_full_ci(double tolerance = 1e-5, std::size_t roots = 1, std::optional<int> multiplicity = {}) {
  Generator random(3);
  const System system{random.integrals(random.symmetry(7, 0), first_orbitals(7), Kind::kRestricted),
                      {3, 2},
                      std::vector<int>(7),
                      {}};
  return make_problem(system, kFullCi,
                      {.roots = roots, .multiplicity = multiplicity, .irrep = {}, .tolerance = tolerance},
                      1 << 30);
}

TEST(ResidentVectors, SurviveALossAtAnyStep) {
  const Problem problem = small_full_ci();
  const Solution expected = solve_here(problem);
  for (int doomed = 1, steps = INT32_MAX; doomed <= steps;
       doomed += doomed < 12 || doomed > steps - 12 ? 1 : 11) {
    SCOPED_TRACE("step " + std::to_string(doomed));
    PretendCluster cluster;
    cluster.add(1), cluster.add(2);
    cluster.before_step = [&] { doomed > 1 && cluster.steps == doomed ? cluster.lose(0) : void(); };
    const Solution found = solve_on(cluster, problem);
    EXPECT_NEAR(found.states.at(0).energy, expected.states[0].energy, 1e-8);
    if (doomed == 1) steps = cluster.steps;
  }
}

TEST(ResidentVectors, AReproducibleSolveTakesTheSamePathAfterALoss) {
  const Problem problem = small_full_ci(1e-2);
  auto guess = std::make_shared<WaveFunction>(solve_here(small_full_ci(0.3)).wave_function);
  const SolveOptions options{.guess = guess,
                             .follows_guess = true,
                             .afterwards = {.keeps_wave_function = true},
                             .summation = Summation::kReproducible};
  PretendCluster cluster;
  cluster.add(1), cluster.add(2);
  cluster.before_step = [&] { cluster.steps == 14 ? cluster.lose(0) : void(); };
  const Solution found = solve_on(cluster, problem, options);
  EXPECT_EQ(cluster.size(), 1U);
  EXPECT_THAT(found.wave_function.states.at(0).coefficients,
              testing::Pointwise(testing::DoubleNear(1e-10),
                                 solve_here(problem, options).wave_function.states[0].coefficients));
}

TEST(ResidentVectors, ANewcomerThatIsWorthItGetsRows) {
  PretendCluster cluster;
  cluster.add(1);
  cluster.before_step = [&] { cluster.steps == 10 ? cluster.add(3) : void(); };
  EXPECT_TRUE(solve_on(cluster, small_full_ci()).converged());
  EXPECT_GT(cluster.steps_of[2], 10);
}

TEST(ResidentVectors, GroupsWhoseSpeedsNeverSettleAreMovedEverMoreRarely) {
  PretendCluster cluster;
  cluster.add(1), cluster.add(1);
  int answers = 0, moves = 0;
  cluster.spoil_answer = [&](HolderId id, StepAnswer& answer) {
    auto notes = ByteReader(answer.notes).get<shard::Notes>();
    if (notes.product_seconds == 0) return;
    // Quicker products are not timed.
    std::this_thread::sleep_for(std::chrono::milliseconds(11));
    notes.product_seconds = (id + answers++ / 6) % 2 == 0 ? 1 : 4;
    answer.notes = bytes_of_values(notes);
  };
  Workplace workplace{kAmpleForAMaster, Placement::kElsewhere, cluster};
  workplace.monitor.note = [&](const Notice&) { ++moves; };
  const Solution found = solve(small_full_ci(), workplace, {});
  EXPECT_TRUE(found.converged());
  EXPECT_GE(moves, 1);
  EXPECT_LE(moves, std::log(found.costs.iterations) / std::log(4) + 1);
  EXPECT_GE(found.costs.search_seconds, found.costs.statistics.seconds());
}

TEST(ResidentVectors, AStrongSpinPenaltyDoesNotMagnifyTheRoundingOfAState) {
  const Problem problem = small_full_ci(1e-5, 130, 2);
  PretendCluster cluster;
  cluster.add(1);
  const Solution found = solve_on(cluster, problem, {});
  ASSERT_TRUE(found.converged()) << found.why_not.text();
  EXPECT_NEAR(found.states.back().energy, solve_here(problem, {}).states.back().energy, 1e-9);
}

TEST(VectorLog, ReusesItsRoomForEntriesOfAnySize) {
  constexpr std::size_t kLongest = 1000, kAlive = 8;
  const TemporaryFolder folder;
  const auto log = std::make_shared<VectorLog>(folder.path());
  Generator random(1);
  std::array<std::pair<Vector, Recipes>, kAlive> alive;
  for (int round = 0; round < 500; ++round) {
    auto& [values, entry] = alive.at(random.below(kAlive));
    Vector stored(values.size());
    entry.read(0, stored);
    ASSERT_EQ(stored, values);
    values = random.vector(1 + random.below(kLongest));
    entry = write_to_log(*log, values.size(), [&values = values](std::size_t, std::span<double> all) {
      std::ranges::copy(values, all.begin());
    });
  }
  std::uintmax_t bytes = 0;
  for (const auto& open_file : std::filesystem::directory_iterator("/proc/self/fd"))
    if (std::filesystem::read_symlink(open_file).parent_path() == folder.path())
      bytes = open_file.file_size();
  EXPECT_GT(bytes, 0U);
  EXPECT_LT(bytes, 2 * kAlive * kLongest * sizeof(double));
}

TEST(ResidentVectors, WaitForMemoryAndSayHowMuch) {
  PretendCluster cluster;
  cluster.add(4, 1 << 20);
  std::string said;
  cluster.on_wait = [&](const std::string& lack) { said = lack, cluster.add(1); };
  EXPECT_TRUE(solve_on(cluster, small_full_ci()).converged());
  EXPECT_THAT(said, testing::ContainsRegex("can hold 0% .* needs [0-9.]+ KiB"));
  EXPECT_EQ(cluster.steps_of[1], 0);
}

TEST(ResidentVectors, TheirCheckpointResumesHereAndOnSlavesAndSoDoesALocalOne) {
  const auto [list, problem] = random_problem(4);
  const Solution expected = solve_here(problem);
  for (const auto& [begins_here, ends_here] : {std::pair{false, false}, {false, true}, {true, false}}) {
    const TemporaryFolder folder;
    PretendCluster cluster;
    cluster.add(2), cluster.add(1);
    SolveOptions options = everything();
    options.checkpoint = folder.path();
    options.most_iterations = 9;
    EXPECT_FALSE(
        (begins_here ? solve_here(problem, options) : solve_on(cluster, problem, options)).converged());
    options.most_iterations = 1000;
    const Solution found = ends_here ? solve_here(problem, options) : solve_on(cluster, problem, options);
    EXPECT_GE(found.costs.resumed_iterations, 9U);
    expect_same(found, expected);
  }
}

const SolveOptions kInParts{.afterwards = {.keeps_wave_function = true, .may_be_in_parts = true}};

WaveFunction put_together(const StatesInParts& parts) {
  WaveFunction whole{{StringList(parts.orbitals), StringList(parts.orbitals)}, {}};
  for (const double energy : parts.energies) whole.states.push_back({energy, {}});
  parts.read({0, parts.energies.size()}, [&](const WaveFunction& some) {
    whole.determinants.append(some.determinants);
    for (std::size_t k = 0; k < some.states.size(); ++k)
      std::ranges::copy(some.states[k].coefficients, std::back_inserter(whole.states[k].coefficients));
  });
  EXPECT_EQ(whole.determinants.size(), parts.determinants);
  return whole;
}

// Its states are solved for at another M_s.
Problem of_a_higher_spin(const Problem& problem) {
  return make_problem(
      problem.system, kFullCi,
      {2, problem.system.electrons[kAlpha] - problem.system.electrons[kBeta] + 3, kAllIrreps, 1e-7}, 1 << 30);
}

TEST(ResidentVectors, TheirStatesCanBeReadInParts) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    auto [list, problem] = random_problem(seed);
    if (seed >= 8 && problem.system.integrals.is_restricted()) problem = of_a_higher_spin(problem);
    PretendCluster cluster;
    cluster.add(2);
    const WaveFunction whole = solve_on(cluster, problem).wave_function;
    const WaveFunction read = put_together(in_parts(solve_on(cluster, problem, kInParts).logged.value()));
    EXPECT_TRUE(read.determinants == whole.determinants);
    expect_eigenstates(problem, read);
    for (std::size_t k = 0; k < whole.states.size(); ++k)
      EXPECT_THAT(read.states.at(k).coefficients,
                  testing::Pointwise(testing::DoubleNear(1e-13), whole.states[k].coefficients));
  }
}

TEST(ResidentVectors, AGuessInPartsIsAsGoodAsAWholeOne) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    auto [list, problem] = random_problem(seed);
    if (seed >= 5 && problem.system.integrals.is_restricted()) problem = of_a_higher_spin(problem);
    const Solution first = solve_here(problem);
    PretendCluster cluster;
    cluster.add(2);
    const Solution again =
        solve_on(cluster, problem, {.long_guess = in_parts(first.wave_function), .follows_guess = true});
    EXPECT_LE(again.costs.iterations, 2 * problem.states.roots);
    for (std::size_t k = 0; k < first.states.size(); ++k)
      EXPECT_NEAR(again.states.at(k).energy, first.states[k].energy, 1e-10);
  }
}

TEST(ScatteredSums, AddUpTermsThatComeInAnyOrder) {
  Generator random(5);
  std::vector<double> expected(30'000), found(expected.size());
  ScatteredSums sums(expected.size(), std::nullopt);
  for (int term = 0; term < 50'000; ++term) {
    const std::size_t place = random.below(int(expected.size()));
    sums.add(place, term);
    expected[place] += term;
  }
  for (std::size_t first = 0; first < found.size(); first += 3000) sums.read(first, {&found[first], 3000});
  EXPECT_EQ(found, expected);
}

TEST(ResidentVectors, TheirDensityMatricesAreThoseOfTheWholeStatesWhateverIsLost) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const Problem given = random_problem(seed).problem;
    const bool changes_spin = seed % 4 == 3 && given.system.integrals.is_restricted();
    const Problem problem = changes_spin
                                ? of_a_higher_spin(given)
                                : make_problem(given.system, kFullCi, {3, {}, kAllIrreps, 1e-7}, 1 << 30);
    PretendCluster cluster;
    cluster.add(1), cluster.add(3);
    const LoggedStates logged = solve_on(cluster, problem, kInParts).logged.value();
    const auto local = make_local_executor();
    const Workplace here{kAmpleForAMaster, Placement::kHere, *local},
        there{kAmpleForAMaster, Placement::kElsewhere, cluster};
    WaveFunctionDensities whole(put_together(in_parts(logged)), problem.symmetry, here);
    const int loss = cluster.steps + 2 + 2 * int(seed);
    cluster.before_step = [&] { cluster.steps == loss ? (cluster.lose(0), cluster.add(2)) : void(); };
    LoggedDensities densities(logged, problem, 2, true, there);
    for (std::size_t bra = 0; bra < logged.states.size(); ++bra)
      for (std::size_t ket = bra; ket < logged.states.size(); ++ket) {
        const DensityMatrices found = densities.packed(bra, ket).dense(),
                              expected = whole.between(bra, ket, 2);
        const auto near = [](const std::vector<double>& x) {
          return testing::Pointwise(testing::DoubleNear(1e-10), x);
        };
        for (const Spin spin : {kAlpha, kBeta})
          EXPECT_THAT(found.one_body[spin], near(expected.one_body[spin]));
        for (std::size_t pair = 0; pair < found.two_body.size(); ++pair)
          EXPECT_THAT(found.two_body[pair], near(expected.two_body[pair]));
      }
    EXPECT_GE(cluster.steps, loss);
  }
}

// Its integrals are off by one part in ten million.
void spoil_group(PretendCluster& cluster, HolderId wrong) {
  cluster.spoil_blobs = [wrong](HolderId holder, std::vector<Bytes>& blobs) {
    Integrals integrals = decode_integrals(blobs[0]);
    for (double& value : integrals.one_body[kAlpha]) value *= holder == wrong ? 1 + 1e-7 : 1;
    blobs[0] = encode(integrals);
  };
}

TEST(Verification, AGroupThatIsSlightlyWrongIsNamedAndTheSolveEndsRight) {
  const Problem problem = small_full_ci();
  for (const HolderId wrong : {1, 2, 3}) {
    PretendCluster cluster;
    cluster.add(1), cluster.add(2), cluster.add(1);
    spoil_group(cluster, wrong);
    EXPECT_NEAR(solve_on(cluster, problem).states.at(0).energy, solve_here(problem).states[0].energy, 1e-9);
    EXPECT_THAT(cluster.distrusted, testing::ElementsAre(wrong));
  }
}

// Its first product is one of several layers, so pieces are under way when it is caught.
TEST(Verification, AWrongGroupThatJoinsLateIsNamedToo) {
  const Problem problem = small_full_ci();
  PretendCluster cluster;
  cluster.add(1);
  spoil_group(cluster, 2);
  cluster.before_step = [&] { cluster.steps == 20 ? cluster.add(3) : void(); };
  EXPECT_NEAR(solve_on(cluster, problem).states.at(0).energy, solve_here(problem).states[0].energy, 1e-9);
  EXPECT_THAT(cluster.distrusted, testing::ElementsAre(2));
}

TEST(ResidentVectors, AGroupThatWasGivenUpIsUsedOnlyIfNoOtherIsThere) {
  PretendCluster cluster;
  cluster.add(1), cluster.add(4);
  cluster.paces[2].was_given_up = true;
  cluster.before_step = [&] {
    if (cluster.steps != 20) return;
    EXPECT_EQ(cluster.steps_of[2], 0);
    cluster.lose(0);
  };
  EXPECT_TRUE(solve_on(cluster, small_full_ci()).converged());
}

// Its matrix is still symmetric, so only the recomputed rows can show it.
TEST(Verification, ALoneGroupThatIsWrongYieldsNoAnswer) {
  PretendCluster cluster;
  cluster.add(2);
  spoil_group(cluster, 1);
  EXPECT_THROW(solve_on(cluster, small_full_ci()), std::runtime_error);
  EXPECT_THAT(cluster.distrusted, testing::ElementsAre(1));
}

TEST(Verification, WrongSumsYieldNoAnswer) {
  PretendCluster cluster;
  cluster.add(1), cluster.add(1);
  cluster.spoil_answer = [](HolderId holder, StepAnswer& answer) {
    // Only the check of symmetry has so few.
    if (holder == 2 && answer.sums.size() == 3) answer.sums.front() += 1e-6;
  };
  EXPECT_THROW(solve_on(cluster, small_full_ci()), WrongProducts);
}

TEST(Verification, AGroupWhoseSumsAreNotFiniteIsNamed) {
  PretendCluster cluster;
  cluster.add(1), cluster.add(1);
  cluster.spoil_answer = [&](HolderId holder, StepAnswer& answer) {
    if (holder == 2 && cluster.steps > 20 && !answer.sums.empty()) answer.sums.back() = INFINITY;
  };
  EXPECT_TRUE(solve_on(cluster, small_full_ci()).converged());
  EXPECT_THAT(cluster.distrusted, testing::ElementsAre(2));
}

}  // namespace
}  // namespace sigmaq::samples
