#pragma once

#include <map>

#include "common/chemistry/integrals.h"
#include "common/chemistry/removals.h"
#include "common/simd/lane_products.h"

// What the full-CI kernel knows of the strings and the integrals. None of it is longer than the strings are.
namespace sigmaq {

// V between the pairs of orbitals of each label, with its diagonal. Pair (p, r) lies at p × orbitals + r.
class PairBlocks {
 public:
  // For an electron of each spin, with the beta orbital first. It includes the one-electron part.
  PairBlocks(const Integrals& integrals, const Space& space);
  // For two electrons of one spin, with the higher orbital first.
  PairBlocks(const Integrals& integrals, const Space& space, Spin spin);

  PairMatrix matrix() const { return {numbers_.data(), rows_.data()}; }
  std::size_t bytes() const { return sizeof(double) * values_.size(); }

 private:
  template <class Element>
  void fill(const Symmetry& symmetry, bool is_triangle, const Element& element);

  Vector values_;
  std::vector<const double*> rows_;
  std::vector<std::uint32_t> numbers_;
};

// The strings of one spin, grouped by what remains of them.
class RemainderGroups {
 public:
  // Without one electron, a group has strings of any label. Without two, each label has its own groups.
  RemainderGroups(const Space& space, Spin spin, int electrons);

  // Some strings of each label, and the groups that hold any of them.
  struct Panel {
    std::vector<Interval> strings;  // by label
    std::vector<std::uint32_t> groups;
  };
  Panel panel_of(std::vector<Interval> strings) const;

  const Lists<Parent>& parents() const { return parents_; }
  std::size_t largest() const { return largest_; }

 private:
  Lists<Parent> parents_;
  std::size_t largest_ = 0;
};

// Remainders of one label that have most of their electrons in common, as the lanes of a tile. An orbital
// that any of them leaves empty is a slot, so the fewer those are, the fewer zeros are multiplied.
struct Bundle {
  int label;
  std::vector<Word> remainders;
  Word common;  // the orbitals that all fill
};

// All remainders of some strings without one electron. The strings have one word. In a triangle, each slot is
// multiplied as far as its longest row goes, so only close remainders are bundled.
std::vector<Bundle> bundle_remainders(const StringSet& strings, Interval ids, const Symmetry& symmetry,
                                      std::size_t lanes, bool is_triangle);

}  // namespace sigmaq
