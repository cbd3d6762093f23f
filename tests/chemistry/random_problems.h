#pragma once

#include <numeric>
#include <random>

#include "common/chemistry/space_builders.h"

namespace sigmaq::samples {

enum class Kind { kRestricted, kFourFold, kUnrestricted };

// Seeded random integrals, strings and vectors.
class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  int below(std::size_t count) { return int(random_() % count); }
  double number() { return std::uniform_real_distribution(-1.0, 1.0)(random_); }

  Symmetry symmetry(int orbitals, int bits) {
    Symmetry symmetry{std::vector<int>(orbitals), bits, bits};
    for (int& label : symmetry.labels) label = below(symmetry.label_count());
    return symmetry;
  }

  // `count` of the orbitals, in rising order, the last one among them.
  std::vector<int> some_orbitals(int orbitals, int count) {
    std::vector<int> all(orbitals - 1);
    std::iota(all.begin(), all.end(), 0);
    std::vector<int> chosen;
    std::sample(all.begin(), all.end(), std::back_inserter(chosen), count - 1, random_);
    chosen.push_back(orbitals - 1);
    return chosen;
  }

  // Only the orbitals in `used` have integrals, so that there may be very many others.
  Integrals integrals(const Symmetry& symmetry, const std::vector<int>& used, Kind kind) {
    const int n = int(symmetry.labels.size());
    Integrals result = Integrals::restricted(n, number(), one_body(symmetry, used),
                                             two_body(symmetry, used, {kind != Kind::kFourFold, true}));
    if (kind != Kind::kUnrestricted) return result;
    result.one_body[kBeta] = one_body(symmetry, used);
    result.same_spin[kBeta] = std::make_shared<TwoBodyIntegrals>(two_body(symmetry, used, {true, true}));
    result.opposite_spin = std::make_shared<TwoBodyIntegrals>(two_body(symmetry, used, {true, false}));
    return result;
  }

  StringList strings(int orbitals, const std::vector<int>& used, int electrons, std::size_t count) {
    StringList list(orbitals, count);
    for (std::size_t i = 0; i < count; ++i) {
      std::vector<int> chosen;
      std::sample(used.begin(), used.end(), std::back_inserter(chosen), electrons, random_);
      for (const int p : chosen) toggle(list[i], p);
    }
    return list;
  }

  Vector vector(std::size_t size) {
    Vector x(size);
    for (double& value : x) value = number();
    return x;
  }

 private:
  std::vector<double> one_body(const Symmetry& symmetry, const std::vector<int>& used) {
    const std::size_t n = symmetry.labels.size();
    std::vector<double> h(n * n);
    for (const int p : used)
      for (const int q : used)
        if (symmetry.labels[p] == symmetry.labels[q]) h[p * n + q] = h[q * n + p] = number();
    return h;
  }

  TwoBodyIntegrals two_body(const Symmetry& symmetry, const std::vector<int>& used,
                            Permutations permutations) {
    const std::vector<int>& label = symmetry.labels;
    const std::vector<std::uint16_t> orbitals(used.begin(), used.end());
    std::vector<TwoBodyEntry> entries;
    for (const auto p : orbitals)
      for (const auto q : orbitals)
        for (const auto r : orbitals)
          for (const auto s : orbitals)
            if ((label[p] ^ label[q] ^ label[r] ^ label[s]) == 0) entries.push_back({p, q, r, s, number()});
    return {int(label.size()), permutations, entries};
  }

  std::mt19937 random_;
};

inline std::vector<int> first_orbitals(int count) {
  std::vector<int> orbitals(count);
  std::iota(orbitals.begin(), orbitals.end(), 0);
  return orbitals;
}

inline Space full_space(const Symmetry& symmetry, int alpha, int beta) {
  return excitation_space({{first_orbitals(alpha), first_orbitals(beta)}, alpha + beta}, symmetry);
}

inline DeterminantList list_of(const Space& space) {
  DeterminantList list{StringList(space.orbitals()), StringList(space.orbitals())};
  space.append_to(list);
  return list;
}

}  // namespace sigmaq::samples
