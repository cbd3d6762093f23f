#include <gtest/gtest.h>

#include <numbers>

#include "common/qmc/basis.h"
#include "common/qmc/model.h"
#include "common/support/errors.h"
#include "tests/qmc/trials.h"

namespace sigmaq::qmc {
namespace {

TEST(TrialFunctions, SolidHarmonicsAreOrthogonalWithRacahsNorm) {
  const std::vector<Nucleus> nuclei(1);
  for (int l = 0; l <= kHighestShell; ++l) {
    const std::vector<Shell> shells = {{0, l, {{0.5, 1}}}};
    const std::vector<double> overlaps = overlap_matrix(nuclei, shells);
    const int size = functions_in_shell(l);
    for (int m = -l; m <= l; ++m)
      for (int n = -l; n <= m; ++n) {
        double overlap = 0;
        for (int k = 0; k < size * size; ++k)
          overlap += solid_harmonic(l, m)[k / size] * overlaps[k] * solid_harmonic(l, n)[k % size];
        EXPECT_NEAR(overlap, m == n ? 2 * std::numbers::pi * std::tgamma(l + 1.5) / (2 * l + 1) : 0, 1e-11);
      }
  }
}

TEST(TrialFunctions, TheyComeBackFromTheirBytes) {
  const Bytes bytes = encode(random_trial({3, 2, 70, 5}, 1));
  EXPECT_EQ(encode(decode_trial_function(bytes)), bytes);
}

TEST(TrialFunctions, DamagedBytesAreRefusedOrStillDescribeOne) {
  const Bytes whole = encode(random_trial({2, 1, 3, 3}, 1));
  for (std::size_t size = 0; size < whole.size(); size += 7)
    EXPECT_THROW(decode_trial_function(std::span(whole).first(size)), std::runtime_error);
  int refused = 0;
  for (std::size_t place = 0; place < whole.size(); ++place) {
    Bytes bytes = whole;
    bytes[place] ^= std::byte{0xc1};
    try {
      const TrialFunction trial = decode_trial_function(bytes);
      if (place % 41 == 0) prepare_model(trial);
    } catch (const std::runtime_error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 100);
}

TEST(TrialFunctions, TruncationKeepsTiesTogetherAndDropsZeros) {
  TrialFunction trial = random_trial({1, 1, 3, 0}, 1);
  add_determinant(trial, {0}, {1}, 0.1);
  add_determinant(trial, {2}, {2}, 0);
  add_determinant(trial, {0}, {0}, 0.9);
  add_determinant(trial, {1}, {1}, 0.05);
  add_determinant(trial, {1}, {0}, -0.1);
  truncate(trial, 100);
  EXPECT_EQ(trial.coefficients, (std::vector{0.9, 0.1, -0.1, 0.05}));
  truncate(trial, 2);
  EXPECT_EQ(trial.coefficients, (std::vector{0.9, 0.1, -0.1}));
  EXPECT_EQ(orbitals_of(trial.determinants.alpha[2]), std::vector{1});
}

TEST(TrialFunctions, OnlyBareHeavyNucleiShortenTheTimeStep) {
  EXPECT_EQ(default_time_step(bare_atom(4, 2, {{1, 1}})), 0.01);
  EXPECT_EQ(default_time_step(bare_atom(8, 2, {{1, 1}})), 0.002);
  TrialFunction argon = bare_atom(18, 2, {{1, 1}});
  EXPECT_EQ(default_time_step(argon), 0.0005);
  argon.nuclei[0].pseudopotential = {{kLocalChannel, -1, 18, 5}};
  EXPECT_EQ(default_time_step(argon), 0.01);
}

TEST(TrialFunctions, EqualOccupiedOrbitalsAreRefused) {
  TrialFunction trial = random_trial({2, 0, 2}, 1);
  std::copy_n(trial.orbitals.begin(), trial.basis_size(), &trial.orbitals[trial.basis_size()]);
  EXPECT_THROW(prepare_model(trial), InputError);
}

}  // namespace
}  // namespace sigmaq::qmc
