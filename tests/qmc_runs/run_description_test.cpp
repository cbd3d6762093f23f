#include "master/qmc/run_description.h"

#include <gtest/gtest.h>

#include "tests/qmc/trials.h"

namespace sigmaq {
namespace {

qmc::TrialFunction with_spin_partners(double first, double second) {
  qmc::TrialFunction trial = qmc::random_trial({.alphas = 1, .betas = 1, .orbitals = 70}, 1);
  trial.coefficients.clear();
  qmc::add_determinant(trial, {0}, {69}, first);
  qmc::add_determinant(trial, {69}, {0}, second);
  qmc::truncate(trial, 2);
  return trial;
}

std::string difference(const qmc::TrialFunction& first, const qmc::TrialFunction& second) {
  Differences differences;
  differences.compare(first, second);
  return differences.notice().text();
}

TEST(TrialIdentity, SurvivesRoundingEvenWhereThatReordersTheDeterminants) {
  const qmc::TrialFunction first = with_spin_partners(0.5 + 1e-15, -0.5);
  qmc::TrialFunction second = with_spin_partners(0.5, -0.5 - 1e-15);
  ASSERT_NE(first.determinants, second.determinants);
  for (std::vector<double>* numbers : {&second.orbitals, &second.jastrow.parameters})
    for (double& number : *numbers) number *= 1 + 1e-14;
  EXPECT_EQ(difference(first, second), "");
  EXPECT_TRUE(have_same_jastrow(first, second));
}

TEST(TrialIdentity, NamesWhatReallyDiffers) {
  const qmc::TrialFunction first = with_spin_partners(0.6, 0.5);
  EXPECT_EQ(difference(first, with_spin_partners(0.5, 0.6)), "other CI coefficients");
  qmc::TrialFunction second = first;
  second.nuclei[1].position[2] += 1e-7;
  second.nuclei[3].pseudopotential[1].channel = 2;
  second.orbitals.back() += 1e-7;
  second.determinants.beta = second.determinants.alpha;
  second.jastrow.parameters.back() += 1e-7;
  EXPECT_EQ(difference(first, second),
            "other nuclei; other pseudopotentials; other orbitals; other determinants");
  EXPECT_FALSE(have_same_jastrow(first, second));
}

}  // namespace
}  // namespace sigmaq
