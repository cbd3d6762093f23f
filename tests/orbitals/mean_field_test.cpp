#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "master/density/natural_orbitals.h"
#include "master/orbitals/expansion.h"
#include "master/orbitals/local_orbitals.h"
#include "master/orbitals/mean_field_search.h"
#include "tests/orbitals/models.h"

namespace sigmaq::samples {
namespace {

constexpr double kAmpleWork = 1e11;

TEST(MeanField, OfTwoSitesBreaksTheSymmetryOnlyAboveTwiceTheHopping) {
  const MeanFields weak = find_mean_fields(hubbard_chain(2, 1), kAmpleWork);
  EXPECT_NEAR(weak.lowest.front().energy, -2 + 1.0 / 2, 1e-5);
  EXPECT_EQ(broken_pairs(weak.lowest.front()), 0);

  const MeanFields strong = find_mean_fields(hubbard_chain(2, 8), kAmpleWork);
  EXPECT_NEAR(strong.restricted.energy, -2 + 8.0 / 2, 1e-5);
  EXPECT_NEAR(strong.lowest.front().energy, -2.0 / 8, 1e-4);
  ASSERT_EQ(strong.high_spin.size(), 1);
  EXPECT_NEAR(strong.high_spin.front().energy, 0, 1e-9);
}

TEST(MeanField, OfAChainInScrambledOrbitalsHasAlternatingSpins) {
  constexpr int kSites = 14;  // 2 of 3432 arrangements alternate
  Generator random(1);
  const Matrix orbitals = random_orthogonal(random, kSites);
  const MeanFields fields =
      find_mean_fields(rotate(hubbard_chain(kSites, 20), as_rotation(orbitals)), kAmpleWork);
  ASSERT_TRUE(fields.show_strong_correlation());
  const MeanField& lowest = fields.lowest.front();
  const Matrix on_sites = orbitals * (lowest.density(kAlpha) - lowest.density(kBeta)) * orbitals.transpose();
  for (int p = 1; p < kSites; ++p) EXPECT_LT(on_sites(p, p) * on_sites(p - 1, p - 1), -0.9) << "site " << p;
}

TEST(MeanField, HasTheEnergyOfItsExpansionInDeterminants) {
  Generator random(2);
  for (const Kind kind : {Kind::kRestricted, Kind::kFourFold}) {
    const System system{
        random.integrals({std::vector<int>(5)}, first_orbitals(5), kind), {3, 2}, std::vector<int>(5), {}};
    const MeanFields fields = find_mean_fields(system, 1e7);
    for (const MeanField* field : {&fields.restricted, &fields.lowest.front()})
      EXPECT_NEAR(expectation(system.integrals, expand_determinant(field->occupied, 100, 0)), field->energy,
                  1e-9);
  }
}

TEST(Expansion, ThatIsCutShortKeepsTheLargestTerms) {
  Generator random(3);
  const MatrixBySpin occupied{random_orthogonal(random, 7).leftCols(3),
                              random_orthogonal(random, 7).leftCols(2)};
  std::vector<double> all = expand_determinant(occupied, 1000, 0).states[0].coefficients;
  ASSERT_EQ(all.size(), 35 * 21);
  all.resize(20);
  EXPECT_THAT(expand_determinant(occupied, 20, 0.1).states[0].coefficients,
              testing::Pointwise(testing::DoubleEq(), all));
}

TEST(Localiser, FindsTheSitesOfALatticeFromItsIntegralsAlone) {
  Generator random(4);
  const Matrix orbitals = random_orthogonal(random, 8);
  const Localiser localiser(rotate(hubbard_chain(8, 4), as_rotation(orbitals)).integrals);
  const Matrix local = localiser.localised(Matrix::Identity(8, 8));
  EXPECT_GT((orbitals * local).cwiseAbs().colwise().maxCoeff().minCoeff(), 0.9999);
  EXPECT_NEAR(localiser.self_repulsion(local), 8 * 4, 1e-3);
}

TEST(Localiser, LeavesTheOrbitalsOfAnAttractionAlone) {
  const Matrix identity = Matrix::Identity(4, 4);
  EXPECT_EQ(Localiser(hubbard_chain(4, -4).integrals).localised(identity), identity);
}

TEST(LocalOrbitals, GiveUpAMirrorThatExchangesAtoms) {
  const System sites = hubbard_chain(4, 20);
  const System bands = rotate(sites, as_rotation(eigenpairs_of(one_body_matrix(sites.integrals)).vectors));
  const MatrixBySpin densities = find_mean_fields(bands, kAmpleWork).lowest.front().densities();
  const Localiser localiser(bands.integrals);
  const std::vector<int> parities{0, 1, 0, 1};
  const std::vector<int> kept = labels_that_stay(localiser, densities, parities);
  EXPECT_THAT(kept, testing::Each(0));
  EXPECT_NEAR(localiser.self_repulsion(split_localised(localiser, densities, kept).columns), 4 * 20, 0.5);
  EXPECT_FALSE(mixes_irreps(as_rotation(split_localised(localiser, densities, parities).columns), parities));
}

}  // namespace
}  // namespace sigmaq::samples
