#include "common/chemistry/slater_condon.h"

#include <gtest/gtest.h>

#include <map>

#include "tests/chemistry/random_problems.h"

namespace sigmaq::samples {
namespace {

// H|ket> by applying each creation and annihilation operator in turn. Spin orbital p + n is p with beta spin.
std::map<Word, double> apply_operators(const Integrals& integrals, Word ket) {
  const int n = integrals.orbitals;
  std::map<Word, double> image;
  const auto add = [&](double value, std::initializer_list<int> annihilated,
                       std::initializer_list<int> created) {
    Word state = ket;
    for (const bool creates : {false, true})
      for (const int orbital : creates ? created : annihilated) {
        if (((state >> orbital & 1) != 0) == creates) return;
        if (std::popcount(state & ((Word{1} << orbital) - 1)) % 2 != 0) value = -value;
        state ^= Word{1} << orbital;
      }
    image[state] += value;
  };
  for (int p = 0; p < n; ++p)
    for (int q = 0; q < n; ++q) {
      for (const Spin spin : {kAlpha, kBeta}) add(integrals.h(spin, p, q), {q + spin * n}, {p + spin * n});
      for (int r = 0; r < n; ++r)
        for (int s = 0; s < n; ++s) {
          add((*integrals.opposite_spin)(p, q, r, s), {q, s + n}, {r + n, p});
          for (const int shift : {0, n})
            add((*integrals.same_spin[shift / n])(p, q, r, s) / 2, {q + shift, s + shift},
                {r + shift, p + shift});
        }
    }
  return image;
}

TEST(SlaterCondon, TheRulesAgreeWithSecondQuantisation) {
  for (unsigned seed = 0; seed < 18; ++seed) {
    Generator random(seed);
    const int n = 5;
    const Symmetry symmetry = random.symmetry(n, 0);
    const Integrals integrals = random.integrals(symmetry, first_orbitals(n), Kind(seed % 3));
    const Space space = full_space(symmetry, 1 + random.below(4), random.below(4));
    const DeterminantList list = list_of(space);
    const Vector diagonal = Diagonal(integrals, space).of(space, {0, space.size()});
    const auto both = [&](std::size_t d) { return list.alpha[d][0] | list.beta[d][0] << n; };
    for (std::size_t ket = 0; ket < list.size(); ++ket) {
      auto image = apply_operators(integrals, both(ket));
      ASSERT_NEAR(diagonal[ket], image[both(ket)], 1e-12) << seed;
      for (std::size_t bra = 0; bra < list.size(); ++bra)
        ASSERT_NEAR(matrix_element(integrals, space, space.at(bra), space.at(ket)), image[both(bra)], 1e-12)
            << seed;
    }
  }
}

TEST(TwoBodyIntegrals, EveryQuadrupleIsVisitedOnceWithItsValue) {
  for (const int orbitals : {4, 300})
    for (const Kind kind : {Kind::kRestricted, Kind::kFourFold, Kind::kUnrestricted}) {
      Generator random(1);
      const Integrals integrals =
          random.integrals(random.symmetry(orbitals, 0), random.some_orbitals(orbitals, 4), kind);
      std::map<std::array<int, 4>, int> visits;
      integrals.opposite_spin->for_each([&](int p, int q, int r, int s, double value) {
        EXPECT_EQ((*integrals.opposite_spin)(p, q, r, s), value);
        EXPECT_EQ(++visits[(std::array{p, q, r, s})], 1);
      });
      EXPECT_EQ(visits.size(), 256U);
    }
}

TEST(Symmetry, UnnamedSymmetriesAreFoundInTheIntegrals) {
  Generator random(3);
  const Symmetry planted{{0, 1, 2, 3, 4, 5, 6, 7, 0, 5}, 0, 3};
  const Symmetry found = find_symmetry(random.integrals(planted, first_orbitals(10), Kind::kRestricted),
                                       std::vector<int>(10), 1e-9);
  EXPECT_EQ(found.bits, 3);
  EXPECT_EQ(found.leak, 0);
  for (int p = 0; p < 10; ++p)
    for (int q = 0; q < 10; ++q)
      EXPECT_EQ(found.labels[p] == found.labels[q], planted.labels[p] == planted.labels[q]);
}

TEST(Symmetry, NoiseIsNeglectedOnlyWithinTheAllowedLeak) {
  Generator random(3);
  Integrals integrals = random.integrals({{0, 1, 0, 1}, 0, 1}, first_orbitals(4), Kind::kRestricted);
  for (auto& h : integrals.one_body) h[1] = h[4] = 1e-9;
  const Symmetry loose = find_symmetry(integrals, std::vector<int>(4), 1e-7);
  EXPECT_EQ(loose.bits, 1);
  EXPECT_GE(loose.leak, 1e-9);
  EXPECT_EQ(find_symmetry(integrals, std::vector<int>(4), 1e-10).bits, 0);
}

}  // namespace
}  // namespace sigmaq::samples
