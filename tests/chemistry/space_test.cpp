#include <gtest/gtest.h>

#include <set>

#include "common/chemistry/folding.h"
#include "common/chemistry/slater_condon.h"
#include "tests/chemistry/random_problems.h"

namespace sigmaq::samples {
namespace {

std::multiset<std::pair<Word, Word>> contents_of(const DeterminantList& list) {
  std::multiset<std::pair<Word, Word>> contents;
  for (std::size_t d = 0; d < list.size(); ++d) contents.insert({list.alpha[d][0], list.beta[d][0]});
  return contents;
}

TEST(Space, AnExcitationSpaceHoldsExactlyTheDeterminantsWithinItsLevel) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    Generator random(seed);
    const int n = 2 + random.below(6);
    const Symmetry symmetry = random.symmetry(n, random.below(3));
    const Excitations excitations{
        {random.some_orbitals(n, 1 + random.below(n)), first_orbitals(random.below(n + 1))},
        1 + random.below(5)};
    std::array<Word, 2> reference{};
    for (const Spin spin : {kAlpha, kBeta})
      for (const int p : excitations.occupied[spin]) reference[spin] |= Word{1} << p;
    std::multiset<std::pair<Word, Word>> expected;
    std::vector<double> by_label(symmetry.label_count());
    for (Word a = 0; a < Word{1} << n; ++a)
      for (Word b = 0; b < Word{1} << n; ++b) {
        if (std::popcount(a) != std::popcount(reference[kAlpha]) ||
            std::popcount(b) != std::popcount(reference[kBeta]) ||
            std::popcount(a & ~reference[kAlpha]) + std::popcount(b & ~reference[kBeta]) > excitations.level)
          continue;
        expected.insert({a, b});
        ++by_label[symmetry.label_of({&a, 1}) ^ symmetry.label_of({&b, 1})];
      }
    const Space space = excitation_space(excitations, symmetry);
    EXPECT_EQ(contents_of(list_of(space)), expected) << seed;
    EXPECT_EQ(count_excitations(excitations, symmetry).determinants, by_label) << seed;
    EXPECT_EQ(count_determinants(space).determinants, by_label) << seed;
  }
}

TEST(Space, AListLosesItsRepeatsAndNothingElse) {
  Generator random(5);
  const DeterminantList list{random.strings(10, first_orbitals(10), 4, 50000),
                             random.strings(10, first_orbitals(10), 4, 50000)};
  const Space space = list_space(list, random.symmetry(10, 2));
  const auto given = contents_of(list);
  const std::set distinct(given.begin(), given.end());
  EXPECT_EQ(contents_of(list_of(space)), std::multiset(distinct.begin(), distinct.end()));
  EXPECT_FALSE(space.is_flip_closed);
  for (std::size_t d = 0; d < space.size(); d += 7) EXPECT_EQ(space.find(space.at(d)), d);
}

TEST(Space, TheTwoFoldedSectorsAreOrthonormalAndSpanTheUnfoldedOne) {
  Generator random(6);
  const Space space = full_space(random.symmetry(7, 1), 3, 3);
  for (const int label : {0, 1}) {
    const Space unfolded = space.sector_of({label, 0});
    const Space even = space.sector_of({label, 1});
    const Space odd = space.sector_of({label, -1});
    EXPECT_EQ(even.size() + odd.size(), unfolded.size());
    const auto dot = [](const Vector& x, const Vector& y) {
      return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
    };
    const Vector x = random.vector(even.size());
    const Vector y = random.vector(odd.size());
    EXPECT_NEAR(dot(unfold(even, unfolded, x), unfold(even, unfolded, x)), dot(x, x), 1e-10);
    EXPECT_NEAR(dot(unfold(odd, unfolded, y), unfold(odd, unfolded, y)), dot(y, y), 1e-10);
    EXPECT_NEAR(dot(unfold(even, unfolded, x), unfold(odd, unfolded, y)), 0, 1e-10);
  }
}

}  // namespace
}  // namespace sigmaq::samples
