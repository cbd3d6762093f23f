#pragma once

#include <map>

#include "common/chemistry/slater_condon.h"
#include "common/device/self_checks.h"
#include "common/device/terms.h"

namespace sigmaq::device {

// The host's choice, unless a device does better with another.
KernelKind kernel_for(const Integrals& integrals, const KernelShape& shape, Summation summation);

// An estimate of the bytes that products need with no index kept. Infinite for a space that is past the
// limits of the kernels.
double least_product_bytes(const Integrals& integrals, const KernelShape& shape, KernelKind kind,
                           std::size_t sectors);

// σ = H·x, less the core energy, with x and σ on a device. Every product is checked on some rows.
class DeviceProducts {
 public:
  // The arguments must outlive it. Its index and scratch get what is spare beyond least_product_bytes.
  DeviceProducts(Device& device, const Integrals& integrals, const Space& space, KernelKind kind,
                 Summation summation, double spare_memory);

  // The most vectors that share a pass over the index.
  int widest() const { return widest_; }

  // Those rows of σ, for whole vectors of a sector. `part` must outlive this object.
  Block multiply(const Space& part, Interval functions, std::span<const Numbers> vectors);

  const IndexStatistics& statistics() const { return workshop_.index; }
  const DeviceWork& work() const { return workshop_.work; }

 private:
  struct Prepared {
    Slice slice;
    Array<double> diagonal;  // if the terms leave it out
    SampledRows sample;
  };

  void make_terms(KernelKind kind, Summation summation);
  Prepared& prepare(const Space& part, Interval functions);
  Block multiply_together(Prepared& prepared, std::span<const Numbers> vectors);

  Workshop workshop_;
  int widest_ = 1;
  double rounder_ = 0;
  std::optional<Diagonal> diagonal_;
  std::vector<std::unique_ptr<Term>> terms_;
  std::map<std::tuple<Sector, std::size_t, std::size_t>, Prepared> prepared_;
};

}  // namespace sigmaq::device
