#pragma once

#include <memory>

#include "common/sigma/density_table.h"

namespace sigmaq {

struct ListIndex;

// Fills density tables for one or two electrons. It is the adjoint of a σ kernel: where that one multiplies x
// by an element of V, this one adds bra × ket to the element's place. It runs on all OpenMP threads.
class DensityKernel {
 public:
  virtual ~DensityKernel() = default;

  // The arguments must outlive the sums that follow. For two electrons, kRowPadding finite numbers must
  // follow each vector in memory.
  virtual void load(const StatePair& states, const DensityLayout& layout) = 0;

  // The work is dealt into `count` shares of about equal cost, whose tables add up to the whole. This assigns
  // the tables of some of them, end to end. Each thread holds one more table.
  void sum_shares(Interval shares, std::size_t count, std::size_t table_size, double* tables);

 private:
  // The pieces depend on the space and the transition alone, not on the machine.
  virtual std::size_t pieces() const = 0;
  // Threads call this at once, each with its own aligned table.
  virtual void add_piece(std::size_t piece, double* table) = 0;
};

// The space must outlive the kernel.
std::unique_ptr<DensityKernel> make_density_kernel(const Space& space, int electrons);

// By a kernel for one electron.
DensityMatrices one_body_matrices(DensityKernel& kernel, const Space& space, const StatePair& states);

// The two designs that it chooses between. The first uses any groups that `index` has kept.
std::unique_ptr<DensityKernel> make_list_density(std::shared_ptr<const ListIndex> index);
std::unique_ptr<DensityKernel> make_product_density(const Space& space, int electrons);

}  // namespace sigmaq
