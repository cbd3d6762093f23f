#include <gtest/gtest.h>

#include <map>

#include "common/chemistry/slater_condon.h"
#include "common/chemistry/spin.h"
#include "common/jobs/perturbation_job.h"
#include "common/selection/seeds.h"
#include "tests/chemistry/random_problems.h"

namespace sigmaq {
namespace {

using samples::Generator;
using samples::Kind;
using Strings = std::pair<std::vector<Word>, std::vector<Word>>;

Strings strings_at(const DeterminantList& list, std::size_t d) {
  return {{list.alpha[d].begin(), list.alpha[d].end()}, {list.beta[d].begin(), list.beta[d].end()}};
}

StringList all_strings(int orbitals, const std::vector<int>& used, int electrons) {
  StringList strings(orbitals);
  for_each_choice(used, electrons, [&](const std::vector<int>& chosen) {
    const MutableString string = strings.push_empty();
    for (const int p : chosen) toggle(string, p);
  });
  return strings;
}

struct Recipe {
  int orbitals = 7;
  int used = 7;
  std::array<int, 2> electrons{3, 3};
  int label_bits = 0;
  Kind kind = Kind::kRestricted;
  std::size_t states = 1;
  std::size_t determinants = 20;
  bool is_mirrored = false;
  double decades = 0;  // over which the coefficients are spread
};

// Random states over a random part of one label, and what the Slater-Condon rules make of the rest.
struct Case {
  Case(const Recipe& recipe, unsigned seed) : electrons(recipe.electrons) {
    Generator random(seed);
    const std::vector<int> used = random.some_orbitals(recipe.orbitals, recipe.used);
    symmetry = random.symmetry(recipe.orbitals, recipe.label_bits);
    integrals = random.integrals(symmetry, used, recipe.kind);
    const Space whole = product_space(all_strings(recipe.orbitals, used, electrons[kAlpha]),
                                      all_strings(recipe.orbitals, used, electrons[kBeta]), symmetry);
    const Determinant some = whole.at(random.below(whole.size()));
    all = samples::list_of(whole.sector_of(
        {whole.strings[kAlpha]->label(some.alpha) ^ whole.strings[kBeta]->label(some.beta), 0}));
    DeterminantList list{StringList(recipe.orbitals), StringList(recipe.orbitals)};
    for (std::size_t i = 0; i < recipe.determinants; ++i) {
      const std::size_t d = random.below(all.size());
      list.alpha.push_back(all.alpha[d]), list.beta.push_back(all.beta[d]);
      if (recipe.is_mirrored) list.alpha.push_back(all.beta[d]), list.beta.push_back(all.alpha[d]);
    }
    states = {list_space(list, symmetry), {}, {}, recipe.is_mirrored};
    for (std::size_t k = 0; k < recipe.states; ++k) states.energies.push_back(random.number() - 40);
    states.coefficients = random.vector(states.space.size() * recipe.states);
    for (std::size_t d = 0; d < states.space.size() && recipe.decades > 0; ++d)
      coefficient(d, 0) *= std::pow(10, -recipe.decades * std::abs(random.number()));
    for (std::size_t d = 0; d < states.space.size() && recipe.is_mirrored; ++d) {
      const auto [alpha, beta] = states.space.at(d);
      const std::size_t mirror = states.space.find({beta, alpha}).value_or(d);
      for (std::size_t k = 0; k < recipe.states; ++k)
        coefficient(d, k) = k % 2 == 0 ? coefficient(mirror, k) : alpha == beta ? 0 : -coefficient(mirror, k);
    }
    sum_by_brute_force();
  }

  double& coefficient(std::size_t d, std::size_t k) {
    return states.coefficients[d * states.energies.size() + k];
  }

  void sum_by_brute_force() {
    const DeterminantList inside = samples::list_of(states.space);
    pt2.resize(states.energies.size());
    for (std::size_t a = 0; a < all.size(); ++a) {
      if (states.space.find(all.alpha[a], all.beta[a])) continue;
      std::vector<double> couplings(pt2.size());
      for (std::size_t d = 0; d < inside.size(); ++d) {
        const double element =
            matrix_element(integrals, all.alpha[a], all.beta[a], inside.alpha[d], inside.beta[d]);
        for (std::size_t k = 0; k < pt2.size(); ++k) couplings[k] += element * coefficient(d, k);
      }
      const double diagonal = matrix_element(integrals, all.alpha[a], all.beta[a], all.alpha[a], all.beta[a]);
      for (std::size_t k = 0; k < pt2.size(); ++k) {
        const double gap = diagonal - states.energies[k];
        pt2[k] -= couplings[k] * couplings[k] / gap;
        gains[strings_at(all, a)] +=
            couplings[k] * couplings[k] / (std::max(gap, 0.0) + std::abs(couplings[k]));
      }
    }
  }

  PassResult run(const Screening& screening, std::uint32_t units, std::size_t offers,
                 std::size_t memory = 1 << 28) const {
    JobDefinition job = perturbation_job(integrals, symmetry);
    add_states(job, states);
    const auto executor = make_local_executor();
    executor->start_job(std::move(job), {int(1 + units / 5), memory}, prepare_worker);
    return run_pass(*executor, {0, screening, std::vector(pt2.size(), 1.0), units, offers},
                    integrals.orbitals, electrons);
  }

  void expect_exact(const PassResult& result) const {
    for (std::size_t k = 0; k < pt2.size(); ++k)
      EXPECT_NEAR(result.sums[k].pt2, pt2[k], 1e-10) << "state " << k;
  }

  std::array<int, 2> electrons;
  Symmetry symmetry;
  Integrals integrals;
  DeterminantList all;
  PerturbedStates states;
  std::vector<double> pt2;
  std::map<Strings, double> gains;
};

TEST(Perturbation, Pt2EqualsTheBruteForceSumForAnyElectronsIntegralsAndStates) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    Generator random(1000 + seed);
    Recipe recipe{.electrons = {random.below(8), random.below(8)},
                  .label_bits = random.below(3),
                  .kind = Kind(random.below(3)),
                  .states = std::size_t(1 + random.below(3)),
                  .determinants = std::size_t(1 + random.below(seed % 2 == 0 ? 6 : 60))};
    if (seed % 3 == 0) recipe.electrons[kBeta] = recipe.electrons[kAlpha];
    recipe.is_mirrored = seed % 3 == 0 && recipe.kind != Kind::kUnrestricted && random.below(3) != 0;
    SCOPED_TRACE(seed);
    const Case sample(recipe, seed);
    sample.expect_exact(sample.run({}, 1 + random.below(5), 3));
  }
}

TEST(Perturbation, StringsOfSeveralWordsGiveTheSameSum) {
  for (const int orbitals : {64, 65, 130, 1024}) {
    SCOPED_TRACE(orbitals);
    const Case sample({.orbitals = orbitals, .used = 8, .label_bits = 1, .is_mirrored = orbitals == 130},
                      orbitals);
    sample.expect_exact(sample.run({}, 2, 10));
  }
}

TEST(Perturbation, RowsThatOutgrowTheMemoryAreDoneInParts) {
  const Case sample({.orbitals = 13, .used = 13, .electrons = {1, 6}, .states = 2, .determinants = 40}, 5);
  sample.expect_exact(sample.run({}, 1, 0, 0));
  EXPECT_NEAR(sample.run({0.5, 7}, 1, 0, 0).sums[0].pt2, sample.run({0.5, 7}, 5, 0).sums[0].pt2, 1e-9);
}

TEST(Perturbation, ASampleIsUnbiasedAndKnowsItsVariance) {
  for (const Recipe& recipe :
       {Recipe{.label_bits = 1, .determinants = 12, .is_mirrored = true},
        Recipe{.electrons = {4, 2}, .kind = Kind::kUnrestricted, .states = 2, .determinants = 30},
        // Most of their rows are left out of a sample.
        Recipe{.orbitals = 8, .used = 8, .determinants = 12, .is_mirrored = true, .decades = 1.5},
        Recipe{.orbitals = 8, .used = 8, .electrons = {4, 2}, .determinants = 20, .decades = 1.5}}) {
    const Case sample(recipe, 6);
    constexpr int kSeeds = 600;
    double mean = 0, scatter = 0, claimed = 0;
    for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
      const PerturbationSums sums = sample.run({1.5, scramble(seed)}, 1, 0).sums.back();
      mean += sums.pt2 / kSeeds;
      scatter += std::pow(sums.pt2 - sample.pt2.back(), 2) / kSeeds;
      claimed += sums.pt2_variance / kSeeds;
    }
    EXPECT_GT(std::sqrt(scatter), 0.01 * std::abs(mean));
    EXPECT_NEAR(mean, sample.pt2.back(), 3.5 * std::sqrt(scatter / kSeeds));
    EXPECT_NEAR(claimed / scatter, 1, 0.25);
  }
}

TEST(Perturbation, TheCandidatesAreTheDeterminantsThatGainMost) {
  for (const bool is_mirrored : {false, true}) {
    const Case sample({.orbitals = 70, .used = 7, .states = 2, .is_mirrored = is_mirrored}, 8);
    std::vector<float> expected;
    for (const auto& [strings, gain] : sample.gains)
      if (!is_mirrored || strings.first <= strings.second)
        expected.push_back(float(is_mirrored && strings.first != strings.second ? 2 * gain : gain));
    std::ranges::sort(expected, std::greater());
    auto [list, scores] = sample.run({}, 1, 30).candidates;
    ASSERT_EQ(scores.size(), 30);
    for (std::size_t d = 0; d < scores.size(); ++d) {
      const Strings strings = strings_at(list, d);
      EXPECT_FLOAT_EQ(scores[d],
                      (is_mirrored && strings.first != strings.second ? 2 : 1) * sample.gains.at(strings));
    }
    std::ranges::sort(scores, std::greater());
    for (std::size_t d = 0; d < scores.size(); ++d) EXPECT_FLOAT_EQ(scores[d], expected[d]);
  }
}

TEST(Perturbation, ScreeningLosesLittleAndNeverOffersADeterminantOfTheSpace) {
  const Case sample({.determinants = 300}, 3);
  EXPECT_NEAR(sample.run({1e-3}, 1, 0).sums[0].pt2, sample.pt2[0], 1e-3 * std::abs(sample.pt2[0]));
  const PassResult screened = sample.run({0.5}, 1, 2000);
  const DeterminantList& offered = screened.candidates.determinants;
  ASSERT_GT(offered.size(), 100);
  for (std::size_t d = 0; d < offered.size(); ++d) EXPECT_TRUE(sample.gains.contains(strings_at(offered, d)));
}

TEST(Configurations, TheChoiceIsSpinCompleteAndFitsItsRoom) {
  const Case sample({.determinants = 1}, 2);
  const PassResult result = sample.run({}, 1, 500);
  for (const std::size_t room : {0, 1, 7, 100}) {
    const Choice choice = choose_determinants(std::array{&result.candidates}, room, true);
    const Space space = list_space(choice.lists[0], sample.symmetry);
    EXPECT_TRUE(choice.is_limited);
    EXPECT_EQ(space.size(), choice.size);
    EXPECT_LE(choice.size, room);
    EXPECT_GE(choice.size + 1, room);
    EXPECT_EQ(count_spin_partners(configurations_of(space), 3), double(choice.size));
  }
}

TEST(Seeds, EveryLabelIsReachedFromAnyReference) {
  const Case sample({.label_bits = 2}, 4);
  const auto seeds =
      low_configurations(sample.integrals, sample.symmetry, sample.all.alpha[0], sample.all.beta[0], 10)
          .by_label;
  for (int label = 0; label < 4; ++label) {
    ASSERT_EQ(configurations_of(list_space(seeds[label], sample.symmetry)).size(), 10);
    for (std::size_t d = 0; d < 10; ++d)
      EXPECT_EQ(
          sample.symmetry.label_of(seeds[label].alpha[d]) ^ sample.symmetry.label_of(seeds[label].beta[d]),
          label);
  }
}

}  // namespace
}  // namespace sigmaq
