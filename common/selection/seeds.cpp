#include "common/selection/seeds.h"

#include <map>
#include <set>

#include "common/selection/key_table.h"

namespace sigmaq {
namespace {

// The diagonal favours open shells, which have their exchange energy already, over closed shells, which gain
// theirs from couplings.
constexpr double kCostOfAnOpenShell = 0.04;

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

  std::vector<DeterminantList> from(String alpha, String beta) {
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
    return lists;
  }

 private:
  using Rank = std::pair<double, Key>;

  struct Seed {
    std::array<std::vector<Word>, 2> strings;
    int label;
    Key key = 0;  // of its spatial occupations
  };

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

std::vector<DeterminantList> low_configurations(const Integrals& integrals, const Symmetry& symmetry,
                                                String alpha, String beta, std::size_t count) {
  return SeedSearch(integrals, symmetry, count).from(alpha, beta);
}

}  // namespace sigmaq
