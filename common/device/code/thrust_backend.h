#pragma once

#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

#include <algorithm>
#include <stdexcept>
#include <string_view>

#include "common/device/code/backend.h"

// What all modules share: the loops, sorts and sums, on Thrust. A module adds memory and matrix products.
namespace sigmaq::device {

template <class T>
SIGMAQ_ANYWHERE T& Pointer<T>::operator[](std::size_t i) const {
  return address_[i];
}

// Takes a flat index apart, in 32 bits because a GPU divides longer numbers slowly.
template <class Body>
struct Turns {
  Body body;
  Index first_count;
  Index second_count;
  Index outermost_before;

  static constexpr bool kHasOneIndex = std::is_invocable_v<Body, Index>;
  static constexpr bool kHasTwoIndices = std::is_invocable_v<Body, Index, Index>;

  SIGMAQ_ANYWHERE void operator()(Index turn) const {
    if constexpr (kHasOneIndex) {
      body(outermost_before + turn);
    } else if constexpr (kHasTwoIndices) {
      body(turn % first_count, outermost_before + turn / first_count);
    } else {
      const Index rest = turn / first_count;
      body(turn % first_count, rest % second_count, outermost_before + rest / second_count);
    }
  }
};

// Platform::policy() readies the device for this thread, and gives Thrust's execution policy.
template <class Platform>
class ThrustBackend : public Backend {
 public:
  void run(Grid grid, const Loop& loop) override {
    std::visit([&](const auto& body) { this->run_turns(grid, body); }, loop);
  }

  void sort(Pointer<std::uint64_t> keys, Pointer<Index> values, std::size_t count) final {
    thrust::stable_sort_by_key(policy(), keys.address(), keys.address() + count, values.address());
  }

  void accumulate(Pointer<Index> numbers, std::size_t count) final {
    thrust::exclusive_scan(policy(), numbers.address(), numbers.address() + count, numbers.address());
  }

 private:
  friend Platform;
  ThrustBackend() = default;

  auto policy() { return static_cast<Platform&>(*this).policy(); }

  template <class Body>
  void run_turns(Grid grid, const Body& body) {
    using Flat = Turns<Body>;
    const std::size_t outermost = Flat::kHasOneIndex     ? grid.first
                                  : Flat::kHasTwoIndices ? grid.second
                                                         : grid.third;
    const std::size_t inner = grid.first * grid.second * grid.third / outermost;
    if (inner > INT32_MAX || outermost > UINT32_MAX) throw std::length_error("a loop has too many turns");
    const std::size_t at_once = std::max<std::size_t>(1, Platform::kTurnsAtOnce / inner);
    for (std::size_t before = 0; before < outermost; before += at_once)
      thrust::for_each_n(policy(), thrust::counting_iterator<Index>(0),
                         int(inner * std::min(at_once, outermost - before)),
                         Flat{body, Index(grid.first), Index(grid.second), Index(before)});
  }
};

inline const Module* if_built_from(std::string_view fingerprint, const Module& module) {
  return fingerprint == SIGMAQ_DEVICE_FINGERPRINT ? &module : nullptr;
}

}  // namespace sigmaq::device
