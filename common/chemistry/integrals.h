#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "common/chemistry/strings.h"

namespace sigmaq {

// (pq|rs) in chemists' order, orbitals counted from 0: the factor of a†_p a†_r a_s a_q.
struct TwoBodyEntry {
  std::uint16_t p, q, r, s;
  double value;
};

// Which permutations leave (pq|rs) unchanged, beyond the (qp|sr) that a real symmetric H demands.
struct Permutations {
  bool within_pairs = true;  // (qp|rs): false for the "4-fold" integrals of complex orbitals
  bool of_electrons = true;  // (rs|pq): false for the alpha-beta block of unrestricted integrals

  bool operator==(const Permutations&) const = default;
};

// One block of two-electron integrals. Its memory follows the number of entries, not orbitals^4.
class TwoBodyIntegrals {
 public:
  // Each entry sets its whole class of permutations; of two in one class, the later wins.
  TwoBodyIntegrals(int orbitals, Permutations permutations, std::span<const TwoBodyEntry> entries);

  Permutations permutations() const { return permutations_; }

  double operator()(int p, int q, int r, int s) const {
    const std::uint64_t place = key(p, q, r, s);
    return table_.empty() ? search(place) : table_[place];
  }

  // One entry of each class that is not zero, in a fixed order.
  const std::vector<TwoBodyEntry>& entries() const { return entries_; }

  std::size_t bytes() const {
    return entries_.size() * sizeof(TwoBodyEntry) + 8 * (table_.size() + keys_.size());
  }

  // Calls visit(p, q, r, s, value) once for every index quadruple whose value is not zero.
  template <class Visit>
  void for_each(Visit visit) const {
    for (const auto [p, q, r, s, value] : entries_) {
      const auto within_pairs = [&, value = value](int i, int j, int k, int l) {
        visit(i, j, k, l, value);
        if (i != j || k != l) visit(j, i, l, k, value);
        if (permutations_.within_pairs && i != j && k != l)
          visit(j, i, k, l, value), visit(i, j, l, k, value);
      };
      within_pairs(p, q, r, s);
      const bool same_pairs = (p == r && q == s) || (p == s && q == r);
      if (permutations_.of_electrons && !same_pairs) within_pairs(r, s, p, q);
    }
  }

 private:
  // The same number for all members of a class, and nearly no gaps between the numbers.
  std::uint64_t key(int p, int q, int r, int s) const {
    const auto triangle = [](std::uint64_t i, std::uint64_t j) {
      return i > j ? i * (i + 1) / 2 + j : j * (j + 1) / 2 + i;
    };
    const std::uint64_t left = triangle(p, q);
    const std::uint64_t right = triangle(r, s);
    const std::uint64_t pairs = permutations_.of_electrons ? triangle(left, right) : left * pairs_ + right;
    return permutations_.within_pairs ? pairs : 2 * pairs + ((p - q) * (r - s) < 0 ? 1 : 0);
  }

  double search(std::uint64_t key) const;

  Permutations permutations_;
  std::uint64_t pairs_;
  std::vector<TwoBodyEntry> entries_;
  std::vector<double> table_;        // by key, where that is affordable
  std::vector<std::uint64_t> keys_;  // of the entries, rising, where it is not
};

// H = core + Σ h_pq E_pq + ½ Σ (pq|rs) a†a†aa. Blocks that are equal are shared, so copies are cheap.
struct Integrals {
  int orbitals = 0;
  double core = 0;
  std::array<std::vector<double>, 2> one_body;  // by spin: symmetric, orbitals × orbitals
  std::array<std::shared_ptr<const TwoBodyIntegrals>, 2> same_spin;
  std::shared_ptr<const TwoBodyIntegrals> opposite_spin;  // (alpha alpha|beta beta)

  static Integrals restricted(int orbitals, double core, const std::vector<double>& one_body,
                              TwoBodyIntegrals two_body);

  double h(Spin spin, int p, int q) const { return one_body[spin][std::size_t(p) * orbitals + q]; }

  // H is unchanged when alpha and beta trade places.
  bool spins_are_alike() const {
    return same_spin[kAlpha] == same_spin[kBeta] && one_body[kAlpha] == one_body[kBeta] &&
           opposite_spin->permutations().of_electrons;
  }

  // H commutes with S².
  bool is_restricted() const { return spins_are_alike() && opposite_spin == same_spin[kAlpha]; }

  std::vector<const TwoBodyIntegrals*> distinct_blocks() const;
  std::size_t bytes() const;
};

}  // namespace sigmaq
