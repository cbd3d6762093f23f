#include "common/formats/determinant_phases.h"

#include <array>
#include <cmath>

#include "common/chemistry/string_table.h"

namespace sigmaq {
namespace {

double interleaving_sign(String alpha, String beta) {
  int crossings = 0;
  for_each_orbital(alpha, [&](int p) { crossings += electrons_below(beta, p); });
  return crossings % 2 == 0 ? 1 : -1;
}

// How far the S of ⟨S²⟩ is from a possible spin, for the signs as written and as interleaved. S₊ keeps the
// orbitals' occupations, so of a long list it is enough to take some occupations, each with all its spins.
std::array<double, 2> spin_impurities(const DeterminantList& list, std::span<const double> coefficients) {
  const int orbitals = list.alpha.orbitals();
  const int beta_start = 64 * int(list.alpha.words());
  const Word stride = (list.size() / 200'000) | 1;
  StringTable raised(beta_start + orbitals);
  std::vector<std::array<double, 2>> images;
  std::vector<Word> both;
  double norm = 0;
  for (std::size_t d = 0; d < list.size(); ++d) {
    const String alpha = list.alpha[d];
    const String beta = list.beta[d];
    if ((alpha[0] ^ beta[0]) % stride != (list.alpha[0][0] ^ list.beta[0][0]) % stride) continue;
    norm += coefficients[d] * coefficients[d];
    const double sign = interleaving_sign(alpha, beta);
    both.assign(alpha.begin(), alpha.end());
    both.insert(both.end(), beta.begin(), beta.end());
    for_each_orbital(beta, [&](int p) {
      if (occupies(alpha, p)) return;
      for (const int place : {p, beta_start + p}) toggle(both, place);
      const std::uint32_t id = raised.insert(both);
      for (const int place : {p, beta_start + p}) toggle(both, place);
      images.resize(raised.size());
      const int crossings = electrons_below(alpha, p) + electrons_below(beta, p);
      const double term = crossings % 2 == 0 ? coefficients[d] : -coefficients[d];
      images[id][0] += term;
      images[id][1] += sign * term;
    });
  }
  const double m = 0.5 * (electrons_in(list.alpha[0]) - electrons_in(list.beta[0]));
  std::array<double, 2> impurities{};
  for (const int reading : {0, 1}) {
    double square = m * (m + 1);
    for (const auto& image : images) square += image[reading] * image[reading] / norm;
    impurities[reading] = std::abs(std::remainder(std::sqrt(square + 0.25) - 0.5 - m, 1));
  }
  return impurities;
}

}  // namespace

bool has_one_spin_only_if_interleaved(const DeterminantList& list, std::span<const double> coefficients) {
  const auto [as_written, interleaved] = spin_impurities(list, coefficients);
  // A list that was cut at a threshold is only nearly pure.
  return as_written > 1e-6 && interleaved < std::min(0.01, as_written / 10);
}

void undo_interleaved_phases(const DeterminantList& list, std::span<double> coefficients) {
  for (std::size_t d = 0; d < list.size(); ++d)
    coefficients[d] *= interleaving_sign(list.alpha[d], list.beta[d]);
}

}  // namespace sigmaq
