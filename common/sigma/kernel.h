#pragma once

#include <memory>

#include "common/chemistry/integrals.h"
#include "common/chemistry/space_builders.h"
#include "common/sigma/trial_vector.h"
#include "common/simd/group_products.h"
#include "common/support/resources.h"

namespace sigmaq {

struct ListIndex;

struct IndexStatistics {
  double seconds = 0;              // spent on tables, before the first product
  double seconds_in_products = 0;  // spent on groups that are kept
  std::size_t bytes = 0;
  double kept = 1;                              // the share of the index that fits the memory allowed
  std::weak_ptr<const ListIndex> list_index{};  // none for a product
  std::shared_ptr<const ListIndex> held{};      // the same, if it is kept beyond the kernel
};

// σ = H·X, less the core energy, without storing H. It runs on all OpenMP threads.
class Kernel {
 public:
  virtual ~Kernel() = default;

  // `x` holds, for each function of `part`, the coefficients of `width` vectors: at most kWidestBlock.
  // `part` is a sector of the kernel's space, and must outlive the products that follow.
  virtual void load(const Space& part, Vector x, int width) = 0;
  // The same for rounded vectors, which are read in place.
  virtual void load(const Space& part, std::span<const TrialVector> vectors) = 0;

  // Assigns those rows of σ, laid out like x.
  virtual void multiply(Interval functions, double* sigma) = 0;

  virtual IndexStatistics statistics() const = 0;
};

// Threads add their terms to σ in any order. A reproducible sum first rounds the terms so that every addition
// is exact. That costs about three of the sixteen digits.
enum class Summation : std::uint8_t { kFastest, kReproducible };

// Adding it to a term of a list's product and taking it away again does that rounding. 0 for none.
double rounder_for(const Integrals& integrals, const Space& space, Summation summation);

// The arguments must outlive the kernel. Its index gets what is spare beyond least_kernel_memory.
std::unique_ptr<Kernel> make_kernel(const Integrals& integrals, const Space& space, double spare_memory,
                                    Summation summation = Summation::kFastest);

struct KernelShape {
  SpaceSize size;
  std::array<int, 2> electrons{};
  int orbitals = 0;
  bool is_product = false;
};

KernelShape shape_of(const Space& space);
double space_bytes(const KernelShape& shape);
double largest_sector(const KernelShape& shape);
double all_determinants(const KernelShape& shape);
// It is a full CI, with an electron and an empty orbital of each spin.
bool has_all_strings(const KernelShape& shape);

enum class KernelKind : std::uint8_t { kList, kProduct, kFullCi };
KernelKind choose_kernel(const Integrals& integrals, const KernelShape& shape, Summation summation);

// An upper estimate of the links between the strings of a product.
double product_table_bytes(const Integrals& integrals, const KernelShape& shape);

// An estimate of the bytes that a kernel needs with no index kept, its x and σ included.
struct KernelMemory {
  double fixed;        // whichever rows it multiplies, by rounded vectors
  double for_rows;     // if those are all rows
  double for_doubles;  // if the vectors are not rounded

  double in_all() const { return fixed + for_rows + for_doubles; }
};

KernelMemory least_kernel_memory(const Integrals& integrals, const KernelShape& shape, int width,
                                 int threads);

// The designs that make_kernel chooses between. The list kernel needs two electrons or more. The full-CI
// kernel needs all strings of up to 64 orbitals, and an electron and an empty orbital of each spin.
std::unique_ptr<Kernel> make_list_kernel(const Integrals& integrals, const Space& space,
                                         std::size_t spare_memory, Summation summation = Summation::kFastest);
std::unique_ptr<Kernel> make_product_kernel(const Integrals& integrals, const Space& space);

std::unique_ptr<Kernel> make_full_ci_kernel(const Integrals& integrals, const Space& space);
// Its tables, and what its threads work in.
double full_ci_kernel_bytes(const KernelShape& shape, int threads);

// Threads that add into one copy of σ must take turns, so the list kernel keeps up to this many copies.
constexpr int kMostSigmaCopies = 4;

}  // namespace sigmaq
