#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "common/device/code/full_ci_loops.h"
#include "common/device/code/list_loops.h"
#include "common/device/code/string_loops.h"

// All that passes between sigmaq and a device module. A module links no other room.
namespace sigmaq::device {

using Loop = std::variant<PutRows, GetRows, MakeNoise, Divide, FindEmptyRow, Combine, InnerProducts,
                          AddMatrices, PeelLayers, Unfold, Fold, MarkTargets, CountEntries, ListEntries,
                          FindGroups, RankGroups, SizeGroups, AddSquares, LayOutGroups, GatherMembers<1>,
                          GatherMembers<2>, GatherMembers<4>, MultiplyMembers<1>, MultiplyMembers<2>,
                          MultiplyMembers<4>, Densify, Transpose, MultiplyStrings, GatherMoves, MultiplyMoves,
                          CollectMoves, FillWeights, GatherSlots, CollectSlots>;

// Matrices by columns, one after another.
template <class Number>
struct Matrices {
  Pointer<Number> first;
  std::size_t stride_of_columns;
  std::size_t stride_of_matrices = 0;
};

// result = left × right, for `count` matrices. No size is 0.
struct MatrixProducts {
  std::size_t rows;
  std::size_t columns;
  std::size_t inner;
  std::size_t count = 1;
  Matrices<const double> left;
  Matrices<const double> right;
  Matrices<double> result;
  bool adds = false;  // to the result
};

// One open device. Calls take effect in order, but may return sooner. They throw std::bad_alloc if its memory
// is full, and another std::exception if it has failed.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::size_t free_bytes() = 0;
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void release(void* block) noexcept = 0;
  // Gives what has been released back to other programs.
  virtual void trim() noexcept {}
  virtual void clear(void* block, std::size_t bytes) = 0;
  // Both have ended when they return.
  virtual void upload(void* to, const void* from, std::size_t bytes) = 0;
  virtual void download(void* to, const void* from, std::size_t bytes) = 0;

  virtual void run(Grid grid, const Loop& loop) = 0;
  virtual void multiply(const MatrixProducts& products) = 0;
  // It keeps the order of equal keys, and needs as much memory again.
  virtual void sort(Pointer<std::uint64_t> keys, Pointer<Index> values, std::size_t count) = 0;
  // Replaces each number by the sum of those before it.
  virtual void accumulate(Pointer<Index> numbers, std::size_t count) = 0;
};

struct Description {
  std::string name;
  std::string identity;     // the same for all processes of a node
  std::size_t bytes;        // of all its memory
  double cores;             // that it is worth, by an estimate
  std::size_t batch_bytes;  // of scratch, beyond which a kernel gains nothing
};

class Module {
 public:
  virtual ~Module() = default;

  // Those that this process may use. It throws if there is no driver.
  virtual std::vector<Description> devices() const = 0;
  virtual std::unique_ptr<Backend> open(int device, int threads) const = 0;
};

}  // namespace sigmaq::device

// Null unless the module was built from the device code that has that fingerprint.
extern "C" __attribute__((visibility("default"))) const sigmaq::device::Module* sigmaq_device_module(
    const char* fingerprint);
