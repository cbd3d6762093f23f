#include "scripts/benchmark/grow/heat_bath.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "common/support/errors.h"

namespace sigmaq::grow {
namespace {

constexpr int kWords = 2;
constexpr double kNegligible = 1e-10;

struct Determinant {
  std::array<std::array<Word, kWords>, 2> strings{};

  bool has(int spin, int orbital) const { return occupies(strings[spin], orbital); }

  Determinant moved(int spin, int from, int to) const {
    Determinant result = *this;
    toggle(result.strings[spin], from);
    toggle(result.strings[spin], to);
    return result;
  }

  template <class Visit>
  void for_each_electron(Visit visit) const {
    for (const Spin spin : {kAlpha, kBeta}) for_each_orbital(strings[spin], [&](int p) { visit(spin, p); });
  }

  bool operator==(const Determinant&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const Determinant& determinant) {
    return Hash::combine(std::move(hash), determinant.strings);
  }
};

Determinant member(const DeterminantList& list, std::size_t i) {
  Determinant determinant;
  std::ranges::copy(list.alpha[i], determinant.strings[kAlpha].begin());
  std::ranges::copy(list.beta[i], determinant.strings[kBeta].begin());
  return determinant;
}

void append(DeterminantList& list, const Determinant& determinant) {
  list.alpha.push_back(String(determinant.strings[kAlpha]).first(list.alpha.words()));
  list.beta.push_back(String(determinant.strings[kBeta]).first(list.beta.words()));
}

DeterminantList empty_list(const Integrals& integrals) {
  if (integrals.orbitals > 64 * kWords || !integrals.is_restricted())
    throw InputError("lists are grown only for restricted integrals over at most {} orbitals", 64 * kWords);
  return {StringList(integrals.orbitals), StringList(integrals.orbitals)};
}

double fock_element(const Integrals& integrals, const Determinant& determinant, Spin spin, int p, int q) {
  const TwoBodyIntegrals& eri = *integrals.opposite_spin;
  double sum = integrals.h(spin, p, q);
  determinant.for_each_electron(
      [&](Spin other, int k) { sum += eri(p, q, k, k) - (other == spin ? eri(p, k, k, q) : 0); });
  return sum;
}

double energy_of(const Integrals& integrals, const Determinant& determinant) {
  double sum = 0;
  determinant.for_each_electron([&](Spin spin, int p) {
    sum += integrals.h(spin, p, p) + fock_element(integrals, determinant, spin, p, p);
  });
  return integrals.core + sum / 2;
}

// The strongest determinants offered so far. Its floor rises as it fills, which ends most searches early.
class Shortlist {
 public:
  explicit Shortlist(std::size_t wanted) : wanted_(wanted) {}

  float floor() const { return floor_; }

  void offer(const Determinant& determinant, float weight) {
    if (weight < floor_) return;
    float& best = weights_[determinant];
    best = std::max(best, weight);
    if (weights_.size() > limit_) raise_floor();
  }

  // Falling, with ties in a fixed order.
  std::vector<std::pair<Determinant, float>> ranked() const {
    std::vector<std::pair<Determinant, float>> all(weights_.begin(), weights_.end());
    std::ranges::sort(all, [](const auto& a, const auto& b) {
      return a.second != b.second ? a.second > b.second : a.first.strings < b.first.strings;
    });
    all.resize(std::min(all.size(), wanted_));
    return all;
  }

 private:
  void raise_floor() {
    std::vector<float> all;
    all.reserve(weights_.size());
    for (const auto& entry : weights_) all.push_back(entry.second);
    std::ranges::nth_element(all, all.begin() + std::ptrdiff_t(wanted_), std::greater());
    floor_ = all[wanted_];
    absl::erase_if(weights_, [&](const auto& entry) { return entry.second < floor_; });
    limit_ = weights_.size() + wanted_ / 3;
  }

  std::size_t wanted_;
  std::size_t limit_ = wanted_ + wanted_ / 3;
  float floor_ = 0;
  absl::flat_hash_map<Determinant, float> weights_;
};

// For each pair of electrons, where it can go, strongest first.
class Excitations {
 public:
  explicit Excitations(const System& system) : system_(system), n_(system.integrals.orbitals) {
    for (const bool same_spin : {false, true})
      for (int pair = 0; pair < n_ * n_; ++pair) doubles_.push_back(targets(same_spin, pair / n_, pair % n_));
  }

  void offer(const Determinant& from, float coefficient, Shortlist& shortlist) const {
    from.for_each_electron([&](Spin spin, int q) {
      for (int p = 0; p < n_; ++p)
        if (!from.has(spin, p) && system_.orbital_irreps[p] == system_.orbital_irreps[q]) {
          const double element = std::abs(fock_element(system_.integrals, from, spin, p, q));
          if (element > kNegligible) shortlist.offer(from.moved(spin, q, p), float(element) * coefficient);
        }
      from.for_each_electron([&](Spin other, int s) {
        if (std::pair(other, s) <= std::pair(spin, q)) return;
        for (const auto [size, p, r] : doubles_[((spin == other ? n_ : 0) + q) * n_ + s]) {
          if (size * coefficient < shortlist.floor()) break;
          if (!from.has(spin, p) && !from.has(other, r))
            shortlist.offer(from.moved(spin, q, p).moved(other, s, r), size * coefficient);
        }
      });
    });
  }

 private:
  struct Target {
    float size;
    std::uint16_t p, r;
  };

  std::vector<Target> targets(bool same_spin, int q, int s) const {
    const TwoBodyIntegrals& eri = *system_.integrals.opposite_spin;
    std::vector<Target> found;
    for (int p = 0; p < n_; ++p)
      for (int r = same_spin ? p + 1 : 0; r < n_; ++r) {
        const double size = std::abs(eri(p, q, r, s) - (same_spin ? eri(p, s, r, q) : 0));
        if (size > kNegligible) found.push_back({float(size), std::uint16_t(p), std::uint16_t(r)});
      }
    std::ranges::sort(found, std::greater(), &Target::size);
    return found;
  }

  const System& system_;
  int n_;
  std::vector<std::vector<Target>> doubles_;
};

template <class Visit>
void for_each_swap(const Integrals& integrals, const Determinant& from, Visit visit) {
  for (int p = 0; p < integrals.orbitals; ++p)
    for (int q = 0; q < p; ++q) {
      Determinant swapped = from;
      for (const Spin spin : {kAlpha, kBeta})
        if (from.has(spin, p) != from.has(spin, q)) swapped = swapped.moved(spin, p, q);
      if (swapped != from) visit(swapped, energy_of(integrals, swapped));
    }
}

Determinant lowest_determinant(const System& system) {
  Determinant best;
  for (const Spin spin : {kAlpha, kBeta})
    for (int p = 0; p < system.electrons[spin]; ++p) toggle(best.strings[spin], p);
  double lowest = energy_of(system.integrals, best);
  for (Determinant previous; previous != best;) {
    previous = best;
    for_each_swap(system.integrals, previous, [&](const Determinant& trial, double energy) {
      if (energy < lowest - kNegligible) best = trial, lowest = energy;
    });
  }
  return best;
}

}  // namespace

WaveFunction seeds(const System& system) {
  constexpr double kWindow = 0.1;  // hartree
  DeterminantList list = empty_list(system.integrals);
  const Determinant lowest = lowest_determinant(system);
  const double floor = energy_of(system.integrals, lowest);
  append(list, lowest);
  for_each_swap(system.integrals, lowest, [&](const Determinant& near, double energy) {
    const bool moved_a_pair =
        near.strings[kAlpha] != lowest.strings[kAlpha] && near.strings[kBeta] != lowest.strings[kBeta];
    if (moved_a_pair && energy < floor + kWindow) append(list, near);
  });
  const std::vector<double> coefficients(list.size(), 1 / std::sqrt(double(list.size())));
  return {std::move(list), {{floor, coefficients}}};
}

DeterminantList resized(const System& system, const WaveFunction& from, std::size_t count) {
  DeterminantList list = empty_list(system.integrals);
  if (from.states.empty()) throw InputError("the list to start from has no coefficients");
  const auto size_of = [&](std::size_t i) { return std::abs(from.states[0].coefficients[i]); };
  std::vector<std::size_t> order(from.determinants.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), size_of);
  order.resize(std::min(order.size(), count));
  for (const std::size_t i : order) append(list, member(from.determinants, i));
  if (list.size() == count) return list;

  constexpr float kAlreadyIn = std::numeric_limits<float>::infinity();
  Shortlist shortlist(count);
  for (const std::size_t i : order) shortlist.offer(member(from.determinants, i), kAlreadyIn);
  const Excitations excitations(system);
  for (const std::size_t i : order)
    if (size_of(i) > 0) excitations.offer(member(from.determinants, i), float(size_of(i)), shortlist);
  for (const auto& [determinant, weight] : shortlist.ranked())
    if (weight != kAlreadyIn) append(list, determinant);
  return list;
}

}  // namespace sigmaq::grow
