#include "common/chemistry/active_space.h"

#include <gtest/gtest.h>

#include "common/chemistry/slater_condon.h"
#include "tests/chemistry/random_problems.h"

namespace sigmaq::samples {
namespace {

TEST(ActiveSpace, FoldingInFrozenOrbitalsKeepsEveryMatrixElement) {
  for (const Kind kind : {Kind::kRestricted, Kind::kFourFold, Kind::kUnrestricted}) {
    Generator random(4);
    const System system{
        random.integrals(random.symmetry(8, 0), first_orbitals(8), kind), {4, 3}, std::vector<int>(8), {}};
    const ActiveSpace orbitals{8, {1, 4}, {0, 2, 3, 6, 7}};
    const System reduced = orbitals.reduce(system);
    EXPECT_EQ(reduced.integrals.is_restricted(), kind != Kind::kUnrestricted);
    const DeterminantList active =
        list_of(full_space({std::vector<int>(5)}, reduced.electrons[kAlpha], reduced.electrons[kBeta]));
    const DeterminantList all{orbitals.expand(active.alpha), orbitals.expand(active.beta)};
    EXPECT_EQ(orbitals.reduce(all.alpha), active.alpha);
    const auto element = [](const Integrals& integrals, const DeterminantList& list, std::size_t i,
                            std::size_t j) {
      return matrix_element(integrals, list.alpha[i], list.beta[i], list.alpha[j], list.beta[j]) +
             (i == j ? integrals.core : 0);
    };
    const auto phase = [&](std::size_t d) {
      return orbitals.phase(active.alpha[d]) * orbitals.phase(active.beta[d]);
    };
    for (std::size_t i = 0; i < all.size(); ++i)
      for (std::size_t j = 0; j < all.size(); ++j)
        ASSERT_NEAR(phase(i) * phase(j) * element(reduced.integrals, active, i, j),
                    element(system.integrals, all, i, j), 1e-12);
  }
}

System independent_electrons(const std::vector<double>& energies, const std::vector<int>& irreps) {
  const int n = int(energies.size());
  std::vector<double> h(energies.size() * energies.size());
  for (int p = 0; p < n; ++p) h[p * n + p] = energies[p];
  return {Integrals::restricted(n, 0, h, {n, {}, {}}), {2, 2}, irreps, {}};
}

TEST(ActiveSpace, OrbitalsSortedByIrrepAreTakenInOrderOfEnergy) {
  EXPECT_EQ(orbitals_by_energy(independent_electrons({-5, 1, 3, -2, 2}, {0, 0, 0, 1, 1})),
            (std::vector{0, 3, 1, 4, 2}));
  EXPECT_EQ(orbitals_by_energy(independent_electrons({-5, 1, 3, -2, 2}, {0, 0, 0, 0, 0})),
            (std::vector{0, 3, 1, 4, 2}));
}

TEST(ActiveSpace, NaturalOrbitalsKeepTheOrderOfTheFile) {
  EXPECT_EQ(orbitals_by_energy(independent_electrons({-5, -2, 3, 1, 2}, {0, 1, 0, 1, 0})),
            (std::vector{0, 1, 2, 3, 4}));
}

}  // namespace
}  // namespace sigmaq::samples
