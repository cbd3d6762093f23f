#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "common/chemistry/integrals.h"
#include "common/chemistry/removals.h"
#include "common/simd/tile_products.h"

namespace sigmaq {

// Which excitations the integrals allow at all. Lattice models allow very few.
struct PossibleMoves {
  explicit PossibleMoves(const Integrals& integrals);

  std::vector<std::uint8_t> of_one;  // by p × orbitals + q: an electron can move from q to p
  double share_of_singles = 0;
  bool of_two = false;  // electrons of one spin can move together
};

// Strings that share a remainder are each other's excitations.
class Neighbours {
 public:
  Neighbours(const Space& space, Spin spin, int electrons)
      : removals_(find_removals(*space.strings[spin], space.symmetry, electrons)),
        parents_(removals_.parents()) {}

  // Calls visit(own removal, neighbour with its removal) for those in `range`; a string is its own neighbour.
  template <class Visit>
  void for_each(std::size_t string, Interval range, Visit visit) const {
    for (const Removal own : removals_.of_string[string]) {
      const auto parents = parents_[own.other];
      for (auto neighbour = std::ranges::lower_bound(parents, range.first, {}, &Removal::other);
           neighbour != parents.end() && neighbour->other < range.last; ++neighbour)
        visit(own, *neighbour);
    }
  }

 private:
  Removals removals_;
  Lists<Removal> parents_;
};

// In all of these, a link's source counts from the first string of its label.

// By target string, the single excitations <target|p† q|source> whose orbitals have that label, or any. A
// link's value is twice numbers[p × orbitals + q], plus 1 for a minus sign. kNoString leaves a pair out.
Lists<Link> single_links(const StringSet& strings, const Neighbours& singles, std::optional<int> label,
                         const std::vector<std::uint32_t>& numbers);

struct Move {
  std::uint32_t target;
  std::uint32_t source;
  bool is_odd;
};

// The same links by the number of their pair, each pair's in order of target.
Lists<Move> moves_by_pair(const Lists<Link>& links, std::size_t pairs);

// The part of H that acts on one spin, between that spin's strings.
struct SameSpinMatrix {
  SameSpinMatrix(const Integrals& integrals, const Space& space, Spin spin);

  SparseRows from_row(std::size_t first) const {
    return {&links.start[first], links.items.data(), values.data()};
  }
  std::size_t bytes() const { return links.bytes() + 8 * values.size(); }

  Lists<Link> links;
  Vector values;
};

// The part between the spins, Σ (pq|rs) E^alpha_pq E^beta_rs, as single excitations of each spin's strings.
// Orbital pairs whose integrals are all zero are left out, which makes lattice models cheap.
class OppositeSpinLinks {
 public:
  OppositeSpinLinks(const Integrals& integrals, const Space& space);

  // A link's value is twice its alpha pair, plus 1 for a minus sign.
  const Lists<Link>& alpha_links() const { return alpha_links_; }
  std::size_t alpha_pairs() const { return alpha_label_.size(); }
  int label_of(std::size_t alpha_pair) const { return alpha_label_[alpha_pair]; }

  struct Element {
    std::uint32_t beta_pair;  // among those of its label
    double value;
  };
  std::span<const Element> integrals_of(std::size_t alpha_pair) const { return integrals_[alpha_pair]; }
  std::size_t beta_pairs(int label) const { return beta_pairs_[label]; }
  const Lists<Link>& beta_links(int label) const { return beta_links_[label]; }

  struct OperatorScratch {
    std::vector<double> values;
    Lists<Link> links;
  };

  // Σ_rs (pq|rs) E^beta_rs for one alpha pair, on the beta strings `targets`. It may point into `scratch`.
  SparseRows beta_operator(std::size_t alpha_pair, Interval targets, OperatorScratch& scratch) const;

  std::size_t bytes() const;

 private:
  // Few beta pairs meet this alpha pair, so it pays to collect just their links.
  bool is_sparse(std::size_t alpha_pair) const {
    return 16 * integrals_[alpha_pair].size() < beta_pairs_[label_of(alpha_pair)];
  }

  Lists<Link> alpha_links_;
  std::vector<int> alpha_label_;
  Lists<Element> integrals_;               // by alpha pair
  std::vector<Lists<Link>> beta_links_;    // by the label of the pair
  std::vector<std::uint32_t> beta_pairs_;  // how many, by label
  std::vector<Lists<Move>> beta_moves_;    // by label and beta pair, where an alpha pair is sparse
};

}  // namespace sigmaq
