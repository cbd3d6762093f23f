#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common/chemistry/spin.h"
#include "common/sigma/reference.h"
#include "master/solver/solver.h"
#include "tests/chemistry/random_problems.h"
#include "tests/solver/pretend_cluster.h"

namespace sigmaq::samples {

constexpr Resources kAmpleForAMaster{1, std::size_t{1} << 30};

struct RandomProblem {
  std::shared_ptr<DeterminantList> list;
  Problem problem;
};

// Full CI, a list or a list with its spin partners; folded or not; one root or several; any spin or one.
inline RandomProblem random_problem(unsigned seed) {
  Generator random(seed);
  const Symmetry symmetry = random.symmetry(7, random.below(2));
  const Kind kind = random.below(4) == 0 ? Kind::kUnrestricted : Kind::kRestricted;
  const int beta = 2 + random.below(2);
  const System system{random.integrals(symmetry, first_orbitals(7), kind), {3, beta}, symmetry.labels, {}};
  StateChoice states{
      .roots = std::size_t(1 + random.below(3)), .multiplicity = {}, .irrep = kAllIrreps, .tolerance = 1e-7};
  if (kind == Kind::kRestricted && random.below(3) == 0) states.multiplicity = 4 - beta;
  const auto list = std::make_shared<DeterminantList>(DeterminantList{
      random.strings(7, first_orbitals(7), 3, 500), random.strings(7, first_orbitals(7), beta, 500)});
  const int shape = random.below(3);
  if (shape == 1) *list = spin_partners(configurations_of(list_space(*list, symmetry)), 3);
  return {list, make_problem(system, shape == 0 ? SpaceChoice(kFullCi) : SpaceChoice(std::cref(*list)),
                             states, 1 << 30)};
}

inline SolveOptions everything() {
  return {.afterwards = {.keeps_wave_function = true}, .finds_occupations = true};
}

inline Solution solve_here(const Problem& problem, SolveOptions options = everything()) {
  return solve(problem, {kAmpleForAMaster, Placement::kHere, *make_local_executor()}, std::move(options));
}

inline Solution solve_on(PretendCluster& cluster, const Problem& problem,
                         SolveOptions options = everything()) {
  return solve(problem, {kAmpleForAMaster, Placement::kElsewhere, cluster}, std::move(options));
}

// Each state of the wave function must satisfy H x = E x by the Slater-Condon rules.
inline void expect_eigenstates(const Problem& problem, const WaveFunction& found) {
  const Space space = list_space(found.determinants, {std::vector<int>(problem.shape.orbitals)});
  for (const auto& [energy, coefficients] : found.states) {
    Vector x(space.size());
    for (std::size_t d = 0; d < x.size(); ++d)
      x[space.find(found.determinants.alpha[d], found.determinants.beta[d]).value()] = coefficients[d];
    const Integrals& integrals = problem.system.integrals;
    for (std::size_t row = 0; row < x.size(); row += 17)
      ASSERT_NEAR(reference_product(integrals, space, row, x), (energy - integrals.core) * x[row], 1e-7);
  }
}

inline void expect_same(const Solution& found, const Solution& expected) {
  using testing::DoubleNear;
  using testing::Pointwise;
  ASSERT_TRUE(found.converged()) << found.why_not.text();
  ASSERT_EQ(found.states.size(), expected.states.size());
  for (std::size_t k = 0; k < found.states.size(); ++k) {
    const Solution::State &state = found.states[k], &other = expected.states[k];
    EXPECT_NEAR(state.energy, other.energy, 1e-10);
    EXPECT_NEAR(state.spin_squared.value_or(-1), other.spin_squared.value_or(-1), 1e-5);
    EXPECT_NEAR(state.leading.states[0].coefficients.at(0), other.leading.states[0].coefficients.at(0), 1e-5);
    EXPECT_THAT(state.occupations.total, Pointwise(DoubleNear(1e-5), other.occupations.total));
    for (const Spin spin : {kAlpha, kBeta})
      EXPECT_THAT(state.occupations.by_spin[spin],
                  Pointwise(DoubleNear(1e-5), other.occupations.by_spin[spin]));
  }
}

}  // namespace sigmaq::samples
