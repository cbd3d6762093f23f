#pragma once

#include <cstdint>
#include <vector>

#include "common/chemistry/integrals.h"
#include "common/chemistry/space.h"
#include "common/sigma/pair_numbers.h"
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
  PairIntegrals(const Integrals& integrals, const Space& space, PairKind kind, const PairNumbers& numbers,
                std::size_t table_bytes);

  std::size_t bytes() const { return 8 * table_.size(); }

  // A square for each label of the pairs. Empty if V is not tabulated.
  std::span<const double> table() const { return table_; }

  // See multiply_groups.
  void multiply(const Groups& groups, int width, double* batch, Vector& scratch) const;

 private:
  double element(std::size_t bra, std::size_t ket) const;
  void tabulate();
  void multiply_without_table(const Groups& groups, int width, double* batch) const;

  const Integrals& integrals_;
  std::array<Spin, 2> spins_;
  double one_body_share_;
  const PairNumbers& numbers_;
  std::vector<PairRow> rows_;
  Vector table_;
};

// V of each kind, in tables as far as memory allows. The arguments must outlive it.
struct PairIntegralsByKind {
  PairIntegralsByKind(const Integrals& integrals, const Space& space, const PairNumbersByKind& numbers,
                      std::size_t spare_memory);

  std::array<std::shared_ptr<const PairIntegrals>, 3> of_kind;
  std::size_t bytes = 0;
};

}  // namespace sigmaq
