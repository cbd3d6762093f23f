#pragma once

#include <algorithm>
#include <numeric>
#include <random>

#include "common/qmc/jastrow.h"
#include "common/qmc/trial_function.h"

namespace sigmaq::qmc {

inline void add_determinant(TrialFunction& trial, const std::vector<int>& alpha, const std::vector<int>& beta,
                            double coefficient) {
  const int orbitals = int(trial.orbitals.size() / trial.basis_size());
  if (trial.coefficients.empty()) trial.determinants = {StringList(orbitals), StringList(orbitals)};
  const MutableString up = trial.determinants.alpha.push_empty();
  for (const int p : alpha) toggle(up, p);
  const MutableString down = trial.determinants.beta.push_empty();
  for (const int p : beta) toggle(down, p);
  trial.coefficients.push_back(coefficient);
}

struct RandomShape {
  int alphas = 0;
  int betas = 0;
  int orbitals = 0;
  int determinants = 1;
  JastrowTerms terms = JastrowTerms::kThreeBody;
};

// Two bare nuclei, a ghost and a pseudopotential, with s to g shells; all numbers are random.
inline TrialFunction random_trial(const RandomShape& shape, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<double> any(-1, 1);
  TrialFunction trial;
  trial.nuclei = {{{0.1, 0.2, -0.3}, 3, {}},
                  {{1.2, -0.9, 1.1}, 1, {}},
                  {{-1, 1, 0.5}, 0, {}},
                  {{-0.4, -1.5, -1}, 2, {{kLocalChannel, -1, 2, 3}, {0, 0, 4, 2}, {1, 0, -1, 2}}}};
  for (int nucleus = 0; nucleus < 4; ++nucleus) {
    trial.shells.push_back({nucleus, 0, {{9, 1}, {2, 0.7}, {0.4, 0.3}}});
    for (int degree = 0; degree <= kHighestShell - nucleus; ++degree)
      trial.shells.push_back({nucleus, degree, {{2, any(random)}, {0.7 + 0.3 * any(random), 0.5}}});
  }
  trial.orbitals.resize(shape.orbitals * trial.basis_size());
  for (double& c : trial.orbitals) c = any(random);
  std::vector<int> order(shape.orbitals);
  std::iota(order.begin(), order.end(), 0);
  const auto choose = [&](int count) {
    std::ranges::shuffle(order, random);
    return std::vector(order.begin(), order.begin() + count);
  };
  for (int d = 0; d < shape.determinants; ++d) {
    const std::vector<int> alpha = choose(shape.alphas);
    const std::vector<int> beta = choose(shape.betas);
    add_determinant(trial, alpha, beta, any(random) / (1 + d));
  }
  trial.jastrow = {shape.terms, std::vector<double>(count_jastrow_parameters(trial.nuclei, shape.terms))};
  for (double& parameter : trial.jastrow.parameters) parameter = 0.1 * any(random);
  return trial;
}

// One or two electrons in one s orbital, with no Jastrow factor and no cusp correction.
inline TrialFunction bare_atom(double charge, int electrons, const std::vector<Primitive>& primitives) {
  TrialFunction trial;
  trial.nuclei = {{{0.3, -0.2, 0.5}, charge, {}}};
  trial.shells = {{0, 0, primitives}};
  trial.orbitals = {1};
  add_determinant(trial, {0}, std::vector<int>(electrons - 1, 0), 1);
  trial.corrects_cusps = false;
  trial.jastrow.terms = JastrowTerms::kNone;
  return trial;
}

// exp(-zeta r) as an integral over Gaussians, by the trapezoidal rule.
inline std::vector<Primitive> slater_function(double zeta) {
  std::vector<Primitive> primitives;
  for (int k = -3; k < 8; ++k) {
    const double t = std::exp(0.9 * k);
    primitives.push_back({zeta * zeta * t, std::exp(-0.25 / t) / std::sqrt(t)});
  }
  return primitives;
}

}  // namespace sigmaq::qmc
