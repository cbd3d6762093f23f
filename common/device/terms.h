#pragma once

#include "common/chemistry/removals.h"
#include "common/device/device.h"
#include "common/sigma/product_statistics.h"

// The parts of H that have a kernel on a device.
namespace sigmaq::device {

// The functions of a sector whose rows of σ are wanted.
struct Slice {
  const Space& part;
  Space unfolded;
  Interval functions;
  Interval rows;  // that hold them
  Array<Mirrored> places{};

  bool is_folded() const { return part.sector.flip != 0; }
  bool is_whole() const { return functions.size() == part.size(); }
  Folding folding() const { return {places.in(), part.sector.flip}; }
};

// What the kernels of one Hamiltonian share. All of it must outlive them.
struct Workshop {
  Device& device;
  const Integrals& integrals;
  const Space& space;
  std::size_t batch_bytes;  // of scratch
  double allowance;         // bytes that may still go to what is only worth keeping
  IndexStatistics index{};
  DeviceWork work{};

  Interval strings_of(Spin spin, int label) const {
    return {space.strings[spin]->first_of(label), space.strings[spin]->first_of(label + 1)};
  }
  int labels() const { return space.symmetry.label_count(); }

  // Returns whether so many bytes may be kept, and then takes them from the allowance.
  bool may_keep(double bytes) {
    if (bytes > allowance) return false;
    allowance -= bytes;
    return true;
  }

  // Each array that a loop reads or writes counts once, and each scattered access counts its own bytes.
  void count(double bytes, double flops = 0) {
    work.bytes += bytes;
    work.flops += flops;
  }

  template <class T>
  Array<T> table(std::span<const T> values) {
    index.bytes += values.size_bytes();
    return {device, values};
  }
  template <class T>
  DeviceLists<T> table(const Lists<T>& lists) {
    return {table<std::uint64_t>(lists.start), table<T>(lists.items)};
  }
};

// A determinant's sum is its row of σ. In a folded sector it is one of two terms: that row is its sum, plus
// flip times the sum of its mirror image. Only the sums that a slice needs have to be right.
class Term {
 public:
  virtual ~Term() = default;

  // `x` and `sums` hold `width` vectors side by side, over the slice's unfolded sector. Only a list takes
  // more than one.
  virtual void add_product(const Slice& slice, In<double> x, int width, Pointer<double> sums) = 0;
};

// All of H but its diagonal, for any space. It multiplies 1, 2 or 4 vectors.
std::unique_ptr<Term> make_list_groups(Workshop& workshop, double rounder);
constexpr int kWidestOnADevice = 4;

// For a product of strings: what acts on the electrons of one spin.
std::unique_ptr<Term> make_same_spin(Workshop& workshop, const Integrals& integrals);
// And what acts between the spins: for any strings, or for all.
std::unique_ptr<Term> make_product_moves(Workshop& workshop);
std::unique_ptr<Term> make_full_ci_groups(Workshop& workshop);

// By rows. It counts as a table.
Array<double> densified(Workshop& workshop, const SparseMatrix& matrix, std::size_t rows,
                        std::size_t columns);

}  // namespace sigmaq::device
