#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/chemistry/symmetry.h"

namespace sigmaq {

// The orbitals of each label, side by side.
class OrbitalBlocks {
 public:
  static constexpr std::size_t kLanes = 8;

  explicit OrbitalBlocks(const Symmetry& symmetry);

  int orbitals() const { return int(labels_.size()); }
  int label(int p) const { return labels_[p]; }
  int place(int p) const { return places_[p]; }
  std::span<const int> of(int label) const { return orbitals_[label]; }
  std::size_t padded(int label) const { return (of(label).size() + kLanes - 1) / kLanes * kLanes; }

  // Of a matrix with a padded row for each orbital s, over the orbitals of the label `change` ^ label(s):
  // where each row starts, and then where the last ends.
  const std::uint32_t* row_starts(int change) const { return row_starts_[change].data(); }

 private:
  std::vector<int> labels_;
  std::vector<int> places_;
  std::vector<std::vector<int>> orbitals_;
  std::vector<std::vector<std::uint32_t>> row_starts_;
};

// The integrals, laid out by how the electrons of one spin move. Terms that break the symmetry are left out.
class MoveTables {
 public:
  // Two electrons go to r > u. The value has the part of the sign that does not depend on the string.
  struct [[gnu::packed]] Double {
    double value;
    std::uint16_t r, u;
  };

  // One electron moves, and one of the other spin goes from s to r ≠ s.
  struct Mixed {
    std::vector<double> values;  // see OrbitalBlocks::row_starts
    std::vector<float> largest_by_s;
    double largest = 0;
  };

  MoveTables(const Integrals& integrals, Spin spin, const OrbitalBlocks& blocks);

  double h(int p, int q) const { return one_body_[pair(p, q)]; }

  // By t, what an electron in orbital t adds to h(p, q). A last element, for no orbital, is zero, and so is
  // all of the row p = q = orbitals.
  const double* same_spin_field(int p, int q) const { return &fields_[field_start_[pair(p, q)]]; }
  const double* other_spin_field(int p, int q) const { return same_spin_field(p, q) + orbitals_ + 1; }

  // From s > t, largest first.
  std::span<const Double> doubles(int s, int t) const { return doubles_[pair(s, t)]; }
  const Mixed& mixed(int to, int from) const { return mixed_[mixed_id_[pair(to, from)]]; }

  // Of any integral that moves an electron of this spin.
  double largest() const { return largest_; }
  double largest_double() const { return largest_double_; }
  double largest_mixed() const { return largest_mixed_; }

 private:
  std::size_t pair(int p, int q) const { return std::size_t(p) * (orbitals_ + 1) + q; }
  double* field_to_fill(int p, int q);
  void add_same_spin(const TwoBodyIntegrals& integrals, const OrbitalBlocks& blocks);
  void add_opposite_spin(const TwoBodyIntegrals& integrals, Spin spin, const OrbitalBlocks& blocks);

  int orbitals_;
  std::vector<double> one_body_;
  std::vector<double> fields_;  // the first are zero, and stand for all that are
  std::vector<std::size_t> field_start_;
  std::vector<std::vector<Double>> doubles_;
  std::vector<Mixed> mixed_;  // likewise
  std::vector<std::uint32_t> mixed_id_;
  double largest_ = 0;
  double largest_double_ = 0;
  double largest_mixed_ = 0;
};

}  // namespace sigmaq
