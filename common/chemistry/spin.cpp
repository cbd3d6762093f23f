#include "common/chemistry/spin.h"

#include <cmath>
#include <numeric>
#include <unordered_map>

#include "common/chemistry/folding.h"
#include "common/chemistry/space_builders.h"
#include "common/support/parallel.h"

namespace sigmaq {
namespace {

// Two strings as one key.
class PairTable {
 public:
  explicit PairTable(int orbitals) : table_(128 * words_for(orbitals)) {}

  std::uint32_t insert(String first, String second) {
    key_.assign(first.begin(), first.end());
    key_.insert(key_.end(), second.begin(), second.end());
    return table_.insert(key_);
  }

 private:
  StringTable table_;
  std::vector<Word> key_;
};

void normalise(std::span<double> x) {
  const double norm = std::sqrt(std::inner_product(x.begin(), x.end(), x.begin(), 0.0));
  for (double& coefficient : x) coefficient /= norm > 0 ? norm : 1;
}

}  // namespace

Integrals with_spin_penalty(const Integrals& integrals, double strength, int beta_electrons) {
  // S₋S₊ = N_beta - Σ E^alpha_pq E^beta_qp, so only the integrals (pq|qp) between the spins change.
  const TwoBodyIntegrals& plain = *integrals.opposite_spin;
  std::vector<TwoBodyEntry> entries = plain.entries();
  if (plain.permutations().within_pairs)
    for (const auto [p, q, r, s, value] : plain.entries()) entries.push_back({q, p, r, s, value});
  for (int p = 0; p < integrals.orbitals; ++p)
    for (int q = 0; q <= p; ++q) {
      const auto [i, j] = std::array{std::uint16_t(p), std::uint16_t(q)};
      entries.push_back({i, j, j, i, plain(p, q, q, p) - strength});
    }
  Integrals result = integrals;
  result.core += strength * beta_electrons;
  result.opposite_spin = std::make_shared<const TwoBodyIntegrals>(
      integrals.orbitals, Permutations{false, plain.permutations().of_electrons}, entries);
  return result;
}

double count_spin_partners(String alpha, String beta, int alpha_electrons) {
  int open = 0;
  int open_alpha = alpha_electrons;
  for (std::size_t w = 0; w < alpha.size(); ++w) {
    open += bits_in(alpha[w] ^ beta[w]);
    open_alpha -= bits_in(alpha[w] & beta[w]);
  }
  double count = open_alpha >= 0 && open_alpha <= open ? 1 : 0;
  for (int k = 0; k < std::min(open_alpha, open); ++k) count = count * (open - k) / (k + 1);
  return count;
}

void for_each_spin_partner(String alpha, String beta, int alpha_electrons,
                           const std::function<void(String, String)>& visit) {
  std::vector<Word> closed(alpha.size());
  std::vector<Word> open(alpha.size());
  for (std::size_t w = 0; w < alpha.size(); ++w) closed[w] = alpha[w] & beta[w], open[w] = alpha[w] ^ beta[w];
  std::vector<Word> new_alpha;
  std::vector<Word> new_beta(alpha.size());
  for_each_choice(orbitals_of(open), alpha_electrons - electrons_in(closed),
                  [&](const std::vector<int>& chosen) {
                    new_alpha = closed;
                    for (const int p : chosen) toggle(new_alpha, p);
                    for (std::size_t w = 0; w < open.size(); ++w) new_beta[w] = new_alpha[w] ^ open[w];
                    visit(new_alpha, new_beta);
                  });
}

DeterminantList configurations_of(const Space& space) {
  DeterminantList configurations{StringList(space.orbitals()), StringList(space.orbitals())};
  PairTable table(space.orbitals());
  std::vector<Word> closed(words_for(space.orbitals()));
  std::vector<Word> open(closed.size());
  for (std::uint32_t row = 0; row < space.rows(); ++row)
    for (const std::uint32_t id : space.betas(row)) {
      const String alpha = space.string(kAlpha, row);
      const String beta = space.string(kBeta, id);
      for (std::size_t w = 0; w < open.size(); ++w)
        closed[w] = alpha[w] & beta[w], open[w] = alpha[w] ^ beta[w];
      if (table.insert(closed, open) < configurations.size()) continue;
      configurations.alpha.push_back(alpha);
      configurations.beta.push_back(beta);
    }
  return configurations;
}

double count_spin_partners(const DeterminantList& configurations, int alpha_electrons) {
  double count = 0;
  for (std::size_t c = 0; c < configurations.size(); ++c)
    count += count_spin_partners(configurations.alpha[c], configurations.beta[c], alpha_electrons);
  return count;
}

DeterminantList spin_partners(const DeterminantList& configurations, int alpha_electrons) {
  const int orbitals = configurations.alpha.orbitals();
  DeterminantList list{StringList(orbitals), StringList(orbitals)};
  for (std::size_t c = 0; c < configurations.size(); ++c)
    for_each_spin_partner(configurations.alpha[c], configurations.beta[c], alpha_electrons,
                          [&](String alpha, String beta) {
                            list.alpha.push_back(alpha);
                            list.beta.push_back(beta);
                          });
  return list;
}

std::size_t count_lowest_spin_states(const Space& space) {
  // Every state of a higher spin also appears with one more alpha electron.
  const DeterminantList configurations = configurations_of(space);
  return space.size() -
         std::size_t(std::llround(count_spin_partners(configurations, space.electrons(kAlpha) + 1)));
}

void for_each_spin_flip(String alpha, String beta, int alpha_electrons,
                        const std::function<void(String, String, int)>& visit) {
  const int lowered = electrons_in(alpha) - alpha_electrons;
  std::vector<int> open = orbitals_of(lowered > 0 ? alpha : beta);
  std::erase_if(open, [&](int p) { return occupies(lowered > 0 ? beta : alpha, p); });
  std::vector<Word> new_alpha;
  std::vector<Word> new_beta;
  for_each_choice(open, std::abs(lowered), [&](const std::vector<int>& flipped) {
    new_alpha.assign(alpha.begin(), alpha.end());
    new_beta.assign(beta.begin(), beta.end());
    int swaps = 0;
    for (const int p : flipped) {
      toggle(new_alpha, p);
      toggle(new_beta, p);
      swaps += electrons_below(alpha, p) + electrons_below(beta, p);
    }
    visit(new_alpha, new_beta, swaps % 2 == 0 ? 1 : -1);
  });
}

void shift_spin_projection(const Space& source, const std::function<Vector(std::uint32_t)>& read_row,
                           const Space& target, std::size_t first, std::span<double> shifted) {
  std::ranges::fill(shifted, 0);
  for_each_row_of(target, {first, first + shifted.size()}, [&](std::uint32_t row, Interval places) {
    std::unordered_map<std::uint32_t, Vector> rows;
    for (std::size_t i = places.first; i < places.last; ++i)
      for_each_spin_flip(
          target.string(kAlpha, row), target.string(kBeta, target.betas(row)[i]), source.electrons(kAlpha),
          [&](String alpha, String beta, int sign) {
            const Determinant at{source.strings[kAlpha]->find(alpha), source.strings[kBeta]->find(beta)};
            const auto place = at.alpha != kNoString && at.beta != kNoString ? source.find(at) : std::nullopt;
            if (!place) return;
            Vector& x = rows[at.alpha];
            if (x.empty()) x = read_row(at.alpha);
            shifted[target.row_start[row] + i - first] += sign * x[*place - source.row_start[at.alpha]];
          });
  });
}

Vector shift_spin_projection(const Space& source, std::span<const double> x, const Space& target) {
  const auto read_row = [&](std::uint32_t row) {
    return Vector(x.data() + source.row_start[row], x.data() + source.row_start[row + 1]);
  };
  Vector shifted(target.size());
  shift_spin_projection(source, read_row, target, 0, shifted);
  normalise(shifted);
  return shifted;
}

WaveFunction shift_spin_projection(WaveFunction wave_function, int alpha_electrons) {
  if (wave_function.determinants.size() == 0 ||
      electrons_in(wave_function.determinants.alpha[0]) == alpha_electrons)
    return wave_function;
  const int orbitals = wave_function.determinants.alpha.orbitals();
  const WaveFunction source = wave_function;
  DeterminantList& list = wave_function.determinants = {StringList(orbitals), StringList(orbitals)};
  for (auto& state : wave_function.states) state.coefficients.clear();
  PairTable table(orbitals);
  for (std::size_t d = 0; d < source.determinants.size(); ++d)
    for_each_spin_flip(source.determinants.alpha[d], source.determinants.beta[d], alpha_electrons,
                       [&](String alpha, String beta, int sign) {
                         const std::uint32_t id = table.insert(alpha, beta);
                         if (id == list.size()) {
                           list.alpha.push_back(alpha);
                           list.beta.push_back(beta);
                         }
                         for (std::size_t k = 0; k < source.states.size(); ++k) {
                           wave_function.states[k].coefficients.resize(list.size());
                           wave_function.states[k].coefficients[id] +=
                               sign * source.states[k].coefficients[d];
                         }
                       });
  for (auto& state : wave_function.states) normalise(state.coefficients);
  return wave_function;
}

}  // namespace sigmaq
