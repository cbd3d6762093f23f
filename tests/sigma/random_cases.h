#pragma once

#include <gtest/gtest.h>

#include "common/chemistry/spin.h"
#include "tests/chemistry/random_problems.h"

// Hamiltonians on which kernels are held against their twin.
namespace sigmaq::samples {

inline std::vector<Space> sectors_of(const Integrals& integrals, const Space& space) {
  std::vector<Space> parts;
  for (int label = 0; label < space.symmetry.label_count(); ++label)
    for (const int flip : {0, 1, -1})
      if (flip == 0 || (space.is_flip_closed && integrals.spins_are_alike()))
        parts.push_back(space.sector_of({label, flip}));
  std::erase_if(parts, [](const Space& part) { return part.size() == 0; });
  return parts;
}

struct Case {
  Integrals integrals;
  Space space;
};

enum class Shape { kList, kSpinCompleteList, kStringProduct, kExcitations, kOrderedByHoles };

inline Case random_case(Generator& random, int orbitals, Shape shape) {
  const Symmetry symmetry = random.symmetry(orbitals, random.below(3));
  const std::vector<int> used = random.some_orbitals(orbitals, std::min(orbitals, 9));
  const int alpha = random.below(std::min<std::size_t>(used.size(), 5) + 1);
  const int beta = random.below(2) == 0 ? alpha : random.below(std::min<std::size_t>(used.size(), 4) + 1);
  Case result{random.integrals(symmetry, used, Kind(random.below(3))), {}};
  const std::size_t count = std::array{1, 2, 30, 300, 3000}[random.below(5)];
  const DeterminantList list{random.strings(orbitals, used, alpha, count),
                             random.strings(orbitals, used, beta, count)};
  result.space = list_space(list, symmetry);
  if (shape == Shape::kSpinCompleteList || (shape == Shape::kOrderedByHoles && random.below(2) == 0))
    result.space = list_space(spin_partners(configurations_of(result.space), alpha), symmetry);
  if (shape == Shape::kOrderedByHoles) {
    const Determinant first = result.space.at(0);
    DeterminantList of_one_label{StringList(orbitals), StringList(orbitals)};
    result.space
        .sector_of({result.space.strings[kAlpha]->label(first.alpha) ^
                        result.space.strings[kBeta]->label(first.beta),
                    0})
        .append_to(of_one_label);
    result.space = ordered_by_holes(list_space(of_one_label, symmetry));
    EXPECT_EQ(result.space.size(), of_one_label.size());
    for (std::size_t d = 0; d < of_one_label.size(); ++d)
      EXPECT_TRUE(result.space.find(of_one_label.alpha[d], of_one_label.beta[d]));
  }
  if (shape == Shape::kStringProduct)
    result.space = product_space(list.alpha, alpha == beta ? list.alpha : list.beta, symmetry);
  if (shape == Shape::kExcitations)
    result.space =
        excitation_space({{first_orbitals(alpha), first_orbitals(beta)}, 1 + random.below(5)}, symmetry);
  return result;
}

inline Case random_full_ci(Generator& random, int most_orbitals, bool may_have_penalty) {
  const int n = 2 + random.below(most_orbitals - 1);
  const Symmetry symmetry = random.symmetry(n, random.below(4));
  const int alpha = 1 + random.below(n - 1), beta = random.below(2) == 0 ? alpha : 1 + random.below(n - 1);
  Integrals integrals = random.integrals(symmetry, first_orbitals(n), Kind(random.below(3)));
  if (may_have_penalty && integrals.is_restricted()) integrals = with_spin_penalty(integrals, 0.3, beta);
  return {integrals, full_space(symmetry, alpha, beta)};
}

inline Integrals hubbard_ring(std::uint16_t sites) {
  std::vector<double> hopping(sites * sites);
  std::vector<TwoBodyEntry> repulsion;
  for (std::uint16_t p = 0; p < sites; ++p) {
    const int q = (p + 1) % sites;
    hopping[p * sites + q] = hopping[q * sites + p] = -1;
    repulsion.push_back({p, p, p, p, 4});
  }
  return Integrals::restricted(sites, 0, hopping, {sites, {}, repulsion});
}

}  // namespace sigmaq::samples
