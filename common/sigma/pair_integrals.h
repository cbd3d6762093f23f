#pragma once

#include <cstdint>
#include <vector>

#include "common/chemistry/integrals.h"
#include "common/chemistry/space.h"
#include "common/simd/group_products.h"

namespace sigmaq {

// The bytes that tables of V may take however little memory is spare: enough for any molecule's.
inline std::size_t pair_table_allowance(const Integrals& integrals) {
  return 128 * integrals.opposite_spin->entries().size();
}

// V between the pairs of orbitals that two electrons of given spins can leave, with the one-electron part
// folded in and a zero diagonal. Only pairs of one label meet, so V is a block for each label.
class PairIntegrals {
 public:
  // V is tabulated if that takes at most `table_bytes`; otherwise each element comes from the integrals.
  PairIntegrals(const Integrals& integrals, const Space& space, Spin first, Spin second,
                std::size_t table_bytes);

  // By Removal::tag for two equal spins, and by 2 × orbitals × (alpha orbital) + the beta electron's tag
  // otherwise: twice the pair's number, plus the tag's sign.
  const std::uint32_t* codes() const { return codes_.data(); }
  int code_bits() const { return std::bit_width(2 * orbitals_.size()); }
  std::size_t bytes() const { return 8 * table_.size(); }

  // See multiply_groups.
  void multiply(const Groups& groups, int width, double* batch, Vector& scratch) const;

 private:
  double element(std::size_t bra, std::size_t ket) const;
  void tabulate();
  template <class Member>
  void multiply_without_table(const Groups& groups, int width, double* batch) const;

  const Integrals& integrals_;
  std::array<Spin, 2> spins_;
  double one_body_share_;
  std::vector<std::uint32_t> codes_;
  std::vector<std::array<int, 2>> orbitals_;  // by pair; -1 in the padding between labels
  std::vector<PairRow> rows_;
  Vector table_;
};

}  // namespace sigmaq
