#pragma once

#include "common/chemistry/integrals.h"
#include "common/chemistry/removals.h"

// A shell that is more than half full has far fewer strings with one electron more than with one less. Its
// groups are then formed by adding an electron to each spin, which is the same with holes for electrons.
namespace sigmaq::device {

bool groups_by_holes(const Space& space);

// With a†(p) a(q) = δ(p, q) - a(q) a†(p), such groups leave out terms that act on one spin. These integrals
// hold those in their one-electron part.
Integrals beside_groups_by_holes(const Integrals& integrals, const Space& space);

// The strings of one spin less an electron, or less a hole. They are numbered by label and then by their
// first parent, so those that lead to the first strings of a label come first.
struct OrderedRemainders {
  OrderedRemainders(const Space& space, Spin spin);

  Interval of_label(int label) const { return {first_of_label[label], first_of_label[label + 1]}; }

  Lists<Removal> parents;
  std::vector<std::size_t> first_of_label;
};

}  // namespace sigmaq::device
