#include "common/chemistry/active_space.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sigmaq {
namespace {

// The determinant that fills the first orbitals of an order with each spin.
class Filling {
 public:
  Filling(const System& system, std::vector<int> order) : system_(system), order_(std::move(order)) {
    for (const Spin spin : {kAlpha, kBeta})
      for (int p = 0; p < system.integrals.orbitals; ++p)
        fock_[spin].push_back(system.integrals.h(spin, p, p));
    for (const Spin spin : {kAlpha, kBeta})
      for (int place = 0; place < system.electrons[spin]; ++place) change(spin, order_[place], 1);
  }

  // Swaps two orbitals for as long as the best swap lowers the energy.
  void descend() {
    for (int step = 0; step < size(); ++step) {
      double best = -kNoise;
      std::pair<int, int> best_swap;
      for (int low = 0; low < std::max(system_.electrons[kAlpha], system_.electrons[kBeta]); ++low)
        for (int high = low + 1; high < size(); ++high)
          if (const double gain = cost_of_swap(low, high); gain < best) best = gain, best_swap = {low, high};
      if (best == -kNoise) return;
      const auto [low, high] = best_swap;
      for (const Spin spin : {kAlpha, kBeta})
        if (moves(spin, low, high)) change(spin, order_[low], -1), change(spin, order_[high], 1);
      std::swap(order_[low], order_[high]);
    }
  }

  bool is_below(const Filling& other) const { return energy_ < other.energy_ - kNoise; }

  // Doubly occupied, singly occupied and empty orbitals, each by their mean Fock diagonal.
  std::vector<int> sorted_order() const {
    std::vector<int> order = order_;
    const auto [doubly, singly] = std::minmax(system_.electrons[kAlpha], system_.electrons[kBeta]);
    const auto level = [&](int p) {
      return std::pair(std::llround((fock_[kAlpha][p] + fock_[kBeta][p]) / kNoise), p);
    };
    for (const auto& [first, last] : {std::pair(0, doubly), {doubly, singly}, {singly, size()}})
      std::ranges::sort(order.begin() + first, order.begin() + last, {}, level);
    return order;
  }

 private:
  static constexpr double kNoise = 1e-6;

  int size() const { return int(order_.size()); }
  bool moves(Spin spin, int low, int high) const {
    return low < system_.electrons[spin] && high >= system_.electrons[spin];
  }

  double repulsion(Spin spin, int p, Spin other, int r) const {
    const Integrals& integrals = system_.integrals;
    if (spin == other)
      return (*integrals.same_spin[spin])(p, p, r, r) - (*integrals.same_spin[spin])(p, r, r, p);
    return spin == kAlpha ? (*integrals.opposite_spin)(p, p, r, r) : (*integrals.opposite_spin)(r, r, p, p);
  }

  void change(Spin spin, int p, int electrons) {
    energy_ += electrons * fock_[spin][p];
    for (const Spin other : {kAlpha, kBeta})
      for (int r = 0; r < size(); ++r) fock_[other][r] += electrons * repulsion(spin, p, other, r);
  }

  double cost_of_swap(int low, int high) const {
    const int p = order_[low];
    const int q = order_[high];
    double cost = 0;
    for (const Spin spin : {kAlpha, kBeta})
      if (moves(spin, low, high)) cost += fock_[spin][q] - fock_[spin][p] - repulsion(spin, p, spin, q);
    if (moves(kAlpha, low, high) && moves(kBeta, low, high))
      cost += repulsion(kAlpha, p, kBeta, p) + repulsion(kAlpha, q, kBeta, q) -
              repulsion(kAlpha, p, kBeta, q) - repulsion(kAlpha, q, kBeta, p);
    return cost;
  }

  const System& system_;
  std::vector<int> order_;
  std::array<std::vector<double>, 2> fock_;
  double energy_ = 0;
};

// Whether the orbitals of each irrep stand together, and there are several irreps.
bool is_grouped_by_irrep(std::vector<int> irreps) {
  irreps.erase(std::unique(irreps.begin(), irreps.end()), irreps.end());
  std::ranges::sort(irreps);
  return irreps.size() > 1 && std::ranges::adjacent_find(irreps) == irreps.end();
}

std::shared_ptr<const TwoBodyIntegrals> active_block(const TwoBodyIntegrals& block,
                                                     const ActiveSpace& space) {
  std::vector<int> place(space.all_orbitals, -1);
  for (std::size_t i = 0; i < space.active.size(); ++i) place[space.active[i]] = int(i);
  std::vector<TwoBodyEntry> entries;
  for (const auto [p, q, r, s, value] : block.entries())
    if (std::min({place[p], place[q], place[r], place[s]}) >= 0)
      entries.push_back({std::uint16_t(place[p]), std::uint16_t(place[q]), std::uint16_t(place[r]),
                         std::uint16_t(place[s]), value});
  return std::make_shared<const TwoBodyIntegrals>(int(space.active.size()), block.permutations(), entries);
}

}  // namespace

std::vector<int> orbitals_as_given(const System& system) {
  std::vector<int> order(system.integrals.orbitals);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

std::vector<int> orbitals_by_energy(const System& system) {
  const std::vector<int> as_given = orbitals_as_given(system);
  std::vector<int> by_one_body = as_given;
  std::ranges::stable_sort(by_one_body, {}, [&](int p) { return system.integrals.h(kAlpha, p, p); });
  const Filling given(system, as_given);
  Filling from_given = given;
  Filling from_one_body(system, by_one_body);
  from_given.descend();
  from_one_body.descend();
  const Filling& lowest = from_one_body.is_below(from_given) ? from_one_body : from_given;
  return lowest.is_below(given) || is_grouped_by_irrep(system.orbital_irreps) ? lowest.sorted_order()
                                                                              : as_given;
}

System ActiveSpace::reduce(const System& system) const {
  if (is_everything()) return system;
  const Integrals& all = system.integrals;
  const auto frozen_field = [&](Spin spin, int p, int q) {
    const TwoBodyIntegrals& same = *all.same_spin[spin];
    const TwoBodyIntegrals& opposite = *all.opposite_spin;
    double sum = 0;
    for (const int c : frozen)
      sum += same(p, q, c, c) - same(p, c, c, q) +
             (spin == kAlpha ? opposite(p, q, c, c) : opposite(c, c, p, q));
    return sum;
  };
  System result{{int(active.size()), all.core, {}, {}, {}}, system.electrons, {}, system.isym};
  Integrals& kept = result.integrals;
  for (const Spin spin : {kAlpha, kBeta}) {
    result.electrons[spin] -= int(frozen.size());
    for (const int c : frozen) kept.core += all.h(spin, c, c) + frozen_field(spin, c, c) / 2;
    for (const int p : active)
      for (const int q : active)
        kept.one_body[spin].push_back(all.h(spin, p, q) + frozen_field(spin, std::max(p, q), std::min(p, q)));
  }
  for (const TwoBodyIntegrals* block : all.distinct_blocks()) {
    const auto reduced = active_block(*block, *this);
    for (const Spin spin : {kAlpha, kBeta})
      if (all.same_spin[spin].get() == block) kept.same_spin[spin] = reduced;
    if (all.opposite_spin.get() == block) kept.opposite_spin = reduced;
  }
  for (const int p : active) result.orbital_irreps.push_back(system.orbital_irreps[p]);
  return result;
}

bool ActiveSpace::admits(String string) const {
  const auto is_filled = [&](int p) { return occupies(string, p); };
  return std::ranges::all_of(frozen, is_filled) &&
         std::ranges::count_if(active, is_filled) + std::ssize(frozen) == electrons_in(string);
}

StringList ActiveSpace::reduce(const StringList& strings) const {
  StringList reduced(int(active.size()), strings.size());
  for (std::size_t i = 0; i < strings.size(); ++i)
    for (int p = 0; p < reduced.orbitals(); ++p)
      if (occupies(strings[i], active[p])) toggle(reduced[i], p);
  return reduced;
}

StringList ActiveSpace::expand(const StringList& strings) const {
  StringList expanded(all_orbitals, strings.size());
  for (std::size_t i = 0; i < strings.size(); ++i) {
    for (const int c : frozen) toggle(expanded[i], c);
    for_each_orbital(strings[i], [&](int p) { toggle(expanded[i], active[p]); });
  }
  return expanded;
}

std::vector<double> ActiveSpace::expand_rotation(const std::vector<double>& rotation) const {
  if (rotation.empty()) return {};
  const std::size_t n = all_orbitals;
  std::vector<double> whole(n * n);
  for (std::size_t p = 0; p < n; ++p) whole[p * n + p] = 1;
  auto value = rotation.begin();
  for (const int p : active)
    for (const int k : active) whole[p * n + k] = *value++;
  return whole;
}

int ActiveSpace::phase(String active_string) const {
  std::size_t swaps = 0;
  for_each_orbital(active_string,
                   [&](int p) { swaps += frozen.end() - std::ranges::upper_bound(frozen, active[p]); });
  return swaps % 2 == 0 ? 1 : -1;
}

}  // namespace sigmaq
