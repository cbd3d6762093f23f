#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

// Device code is a set of *loops*. Each is a struct whose call operator does one turn, in any order with the
// others. None uses warps or shared memory, so the host can run every line.

#if defined(__CUDACC__) || defined(__HIPCC__)
#define SIGMAQ_ANYWHERE __host__ __device__
#else
#define SIGMAQ_ANYWHERE
#endif

namespace sigmaq::device {

using Index = std::uint32_t;

// The turns of a loop. Neighbouring threads differ in `first`, so that index should walk along the memory.
struct Grid {
  std::size_t first = 1;
  std::size_t second = 1;
  std::size_t third = 1;
};

// So many neighbouring threads read the memory together.
constexpr Index kLanes = 32;

template <class T>
class Array;

// Into the device's memory. An emulated device would forgive a mix-up with the host's, so the types forbid
// one: only an Array makes a Pointer, and only a module defines operator[].
template <class T>
class Pointer {
 public:
  Pointer() = default;
  template <class U, class = std::enable_if_t<std::is_same_v<const U, T>>>
  SIGMAQ_ANYWHERE Pointer(Pointer<U> other)  // NOLINT(google-explicit-constructor)
      : address_(other.address()) {}

  SIGMAQ_ANYWHERE T& operator[](std::size_t i) const;
  SIGMAQ_ANYWHERE Pointer operator+(std::size_t i) const { return Pointer(address_ + i); }
  SIGMAQ_ANYWHERE bool is_null() const { return address_ == nullptr; }
  SIGMAQ_ANYWHERE T* address() const { return address_; }

 private:
  friend class Array<std::remove_const_t<T>>;
  SIGMAQ_ANYWHERE explicit Pointer(T* address) : address_(address) {}

  T* address_ = nullptr;
};

template <class T>
using In = Pointer<const T>;

// Lists of varying length, end to end.
template <class T>
struct ListsIn {
  In<std::uint64_t> start;
  In<T> items;
};

// For a sum to which other threads add too.
SIGMAQ_ANYWHERE void add_to(double& sum, double term);

SIGMAQ_ANYWHERE inline double with_sign(double value, bool is_odd) { return is_odd ? -value : value; }

}  // namespace sigmaq::device
