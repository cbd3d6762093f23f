#pragma once

#include "common/sigma/kernel.h"
#include "common/vectors/row_algebra.h"

namespace sigmaq {

namespace device {
class Device;
}

// A rank's products with H, on its cores or on its device. The whole trial vectors wait in numbered *slots*.
// All spaces that are passed must outlive it.
class ShardProducts {
 public:
  virtual ~ShardProducts() = default;

  // The slots are empty afterwards, and belong to this sector.
  virtual void open(const Space& part, const Space& unfolded) = 0;
  // Sets the functions from `first`.
  virtual void put(std::size_t slot, std::size_t first, std::span<const RoundedRun> runs) = 0;

  // These need whole slots. The first gives σ on the rank's own rows, for the first `width` slots.
  virtual Block multiply(Interval own, std::size_t width, RowAlgebra& algebra) = 0;
  virtual const TrialVector& first_slot() = 0;

  virtual IndexStatistics statistics() const = 0;
};

// Their kernels get `spare_memory`.
std::unique_ptr<ShardProducts> products_on_cores(const Integrals& integrals, const Space& space,
                                                 double spare_memory);
std::unique_ptr<ShardProducts> products_on_device(device::Device& device, const Integrals& integrals,
                                                  const Space& space, double spare_memory);

}  // namespace sigmaq
