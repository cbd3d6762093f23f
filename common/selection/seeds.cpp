#include "common/selection/seeds.h"

#include <bit>
#include <cmath>
#include <map>
#include <set>

#include "common/selection/key_table.h"

namespace sigmaq {
namespace {

// The diagonal favours open shells, which have their exchange energy already, over closed shells, which gain
// theirs from couplings.
constexpr double kCostOfAnOpenShell = 0.04;
// Unpairing two intact bonds costs more than this, with the cost of the open shells included.
constexpr double kBrokenBondWindow = 0.25;

class SeedSearch {
 public:
  SeedSearch(const Integrals& integrals, const Symmetry& symmetry, std::size_t count)
      : integrals_(integrals), symmetry_(symmetry), count_(count), lowest_(symmetry.label_count()) {
    for (int p = 0; p < integrals.orbitals; ++p)
      for (int r = 0; r < integrals.orbitals; ++r) {
        coulomb_.push_back((*integrals.opposite_spin)(p, p, r, r));
        for (const Spin spin : {kAlpha, kBeta})
          same_[spin].push_back((*integrals.same_spin[spin])(p, p, r, r) -
                                (*integrals.same_spin[spin])(p, r, r, p));
      }
  }

  Seeds from(String alpha, String beta) {
    Seed reference{{std::vector(alpha.begin(), alpha.end()), std::vector(beta.begin(), beta.end())},
                   symmetry_.label_of(alpha) ^ symmetry_.label_of(beta)};
    for (const String string : {alpha, beta})
      for_each_orbital(string, [&](int p) { reference.key += kOrbitalKeys[p]; });
    offer(0, reference, 0, 0, {false, false});
    // On a lattice the descent may be long, and selection can finish it.
    for (std::size_t left = 8 * count_ * lowest_.size(); left > 0 && !unvisited_.empty();) {
      const auto [rank, label] = *unvisited_.begin();
      unvisited_.erase(unvisited_.begin());
      if (const auto seed = lowest_[label].find(rank); seed != lowest_[label].end())
        visit(rank.first, Seed(seed->second)), --left;
    }
    const StringList none(integrals_.orbitals);
    std::vector<DeterminantList> lists(lowest_.size(), {none, none});
    for (std::size_t label = 0; label < lists.size(); ++label)
      for (const auto& [rank, seed] : lowest_[label])
        lists[label].alpha.push_back(seed.strings[kAlpha]), lists[label].beta.push_back(seed.strings[kBeta]);
    return {std::move(lists), have_broken_bonds(std::abs(electrons_in(alpha) - electrons_in(beta)))};
  }

 private:
  using Rank = std::pair<double, Key>;

  struct Seed {
    std::array<std::vector<Word>, 2> strings;
    int label;
    Key key = 0;  // of its spatial occupations
  };

  bool have_broken_bonds(int unpaired) const {
    double lowest = HUGE_VAL, lowest_broken = HUGE_VAL;
    for (const std::map<Rank, Seed>& seeds : lowest_)
      for (const auto& [rank, seed] : seeds) {
        int open = 0;
        for (std::size_t w = 0; w < seed.strings[kAlpha].size(); ++w)
          open += std::popcount(seed.strings[kAlpha][w] ^ seed.strings[kBeta][w]);
        lowest = std::min(lowest, rank.first);
        if (open >= unpaired + 4) lowest_broken = std::min(lowest_broken, rank.first);
      }
    return lowest_broken < lowest + kBrokenBondWindow;
  }

  double repulsion(int spin, int p, int other, int r) const {
    const std::size_t n = integrals_.orbitals;
    return spin == other    ? same_[spin][p * n + r]
           : spin == kAlpha ? coulomb_[p * n + r]
                            : coulomb_[r * n + p];
  }

  void offer(double energy, const Seed& source, int to, int from, std::array<bool, 2> moves) {
    const int moved = int(moves[kAlpha]) + int(moves[kBeta]);
    const int label = source.label ^ (moved == 1 ? symmetry_.labels[to] ^ symmetry_.labels[from] : 0);
    std::map<Rank, Seed>& lowest = lowest_[label];
    if (lowest.size() == count_ && energy >= lowest.rbegin()->first.first) return;
    const Key key = source.key + moved * (kOrbitalKeys[to] - kOrbitalKeys[from]);
    if (const std::uint32_t known = seen_.size(); seen_.insert(key) < known) return;
    Seed seed{source.strings, label, key};
    for (const Spin spin : {kAlpha, kBeta})
      if (moves[spin]) toggle(seed.strings[spin], to), toggle(seed.strings[spin], from);
    lowest.emplace(Rank(energy, key), std::move(seed));
    unvisited_.emplace(Rank(energy, key), label);
    if (lowest.size() > count_) lowest.erase(std::prev(lowest.end()));
  }

  // Offers every move of one electron, and of the two in one orbital.
  void visit(double energy, const Seed& seed) {
    const int n = integrals_.orbitals;
    std::array<std::vector<double>, 2> fock;
    for (const Spin spin : {kAlpha, kBeta}) {
      for (int r = 0; r < n; ++r) fock[spin].push_back(integrals_.h(spin, r, r));
      for (const Spin other : {kAlpha, kBeta})
        for_each_orbital(seed.strings[other], [&](int p) {
          for (int r = 0; r < n; ++r) fock[spin][r] += repulsion(other, p, spin, r);
        });
    }
    for (const Spin spin : {kAlpha, kBeta})
      for_each_orbital(seed.strings[spin], [&](int from) {
        const String partners = seed.strings[1 - spin];
        for (int to = 0; to < n; ++to) {
          if (occupies(seed.strings[spin], to)) continue;
          const auto cost = [&](int s) { return fock[s][to] - fock[s][from] - repulsion(s, to, s, from); };
          const int opened = int(occupies(partners, from)) - int(occupies(partners, to));
          offer(energy + cost(spin) + 2 * kCostOfAnOpenShell * opened, seed, to, from,
                {spin == kAlpha, spin == kBeta});
          if (spin == kAlpha && opened == 1)
            offer(energy + cost(kAlpha) + cost(kBeta) + repulsion(kAlpha, to, kBeta, to) +
                      repulsion(kAlpha, from, kBeta, from) - repulsion(kAlpha, to, kBeta, from) -
                      repulsion(kAlpha, from, kBeta, to),
                  seed, to, from, {true, true});
        }
      });
  }

  const Integrals& integrals_;
  const Symmetry& symmetry_;
  std::size_t count_;
  std::array<std::vector<double>, 2> same_;
  std::vector<double> coulomb_;
  std::vector<std::map<Rank, Seed>> lowest_;  // by label
  std::set<std::pair<Rank, int>> unvisited_;
  KeyTable seen_;
};

}  // namespace

Seeds low_configurations(const Integrals& integrals, const Symmetry& symmetry, String alpha, String beta,
                         std::size_t count) {
  return SeedSearch(integrals, symmetry, count).from(alpha, beta);
}

DeterminantList active_space_of_seeds(const DeterminantList& seeds, const Symmetry& symmetry) {
  const int orbitals = seeds.alpha.orbitals();
  const auto occupation = [&](std::size_t d, int p) {
    return int(occupies(seeds.alpha[d], p)) + int(occupies(seeds.beta[d], p));
  };
  const std::array lowest{seeds.alpha[0], seeds.beta[0]};
  DeterminantList space{StringList(orbitals), StringList(orbitals)};
  // About 500 determinants in a label.
  const std::size_t most = symmetry.label_count() >= 8 ? 8 : symmetry.label_count() >= 2 ? 7 : 6;
  std::set<int> active;
  for (std::size_t d = 0; d < seeds.size(); ++d) {
    std::set<int> wider = active;
    for (int p = 0; p < orbitals; ++p)
      if (occupation(d, p) == 1 || occupation(d, p) != occupation(0, p)) wider.insert(p);
    if (wider.size() > most) break;
    active = std::move(wider);
  }
  if (active.empty()) return space;
  std::array strings{StringList(orbitals), StringList(orbitals)};
  for (const Spin spin : {kAlpha, kBeta})
    for (unsigned filled = 0; filled < 1U << active.size(); ++filled) {
      std::vector string(lowest[spin].begin(), lowest[spin].end());
      for (int place = 0; const int p : active)
        if (occupies(string, p) != bool(filled >> place++ & 1)) toggle(string, p);
      if (electrons_in(string) == electrons_in(lowest[spin])) strings[spin].push_back(string);
    }
  const int label = symmetry.label_of(lowest[kAlpha]) ^ symmetry.label_of(lowest[kBeta]);
  for (std::size_t a = 0; a < strings[kAlpha].size(); ++a)
    for (std::size_t b = 0; b < strings[kBeta].size(); ++b)
      if ((symmetry.label_of(strings[kAlpha][a]) ^ symmetry.label_of(strings[kBeta][b])) == label)
        space.alpha.push_back(strings[kAlpha][a]), space.beta.push_back(strings[kBeta][b]);
  return space;
}

}  // namespace sigmaq
